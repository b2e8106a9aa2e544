;; Each turn would have to claim it again.
(module (import "host" "tick" (func $tick))
  (memory 1)
  (func (export "f") (param $table i32) (param $i i32) (result i32)
    (loop $next
      (call $tick)
      (br_if $next (i32.load (i32.const 0)))
      (br_if $next (local.tee $i
        (i32.load (i32.add (local.get $table) (i32.shl (local.get $i) (i32.const 2)))))))
    (local.get $i)))
