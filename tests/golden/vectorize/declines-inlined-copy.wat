;; The same copy in a function that also calls something stays as it is.
(module (import "env" "g" (func $g)) (memory 1)
  (func (export "f") (param $to i32) (param $from i32) (param $end i32)
    (loop $next
      (i32.store8 (local.get $to) (i32.load8_u (local.get $from)))
      (local.set $from (i32.add (local.get $from) (i32.const 1)))
      (br_if $next (i32.ne (local.tee $to (i32.add (local.get $to) (i32.const 1))) (local.get $end))))
    (call $g)))
