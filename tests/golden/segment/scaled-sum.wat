;; The loop claims `gs` once, on the way in.
;; emits: claim gs
(module (memory 1)
  (func (export "f") (param $table i32) (param $i i32) (result i32)
    (loop $next
      (br_if $next (local.tee $i
        (i32.load (i32.add (local.get $table) (i32.shl (local.get $i) (i32.const 2)))))))
    (local.get $i)))
