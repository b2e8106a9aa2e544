;; The global is read once, and still written at each change, since the load may trap.
(module (memory 1)
  (global $at (export "at") (mut i32) (i32.const 0))
  (func (export "f") (param $n i32)
    (loop $next
      (if (i32.load (global.get $at)) (then
        (global.set $at (i32.add (global.get $at) (i32.const 4)))))
      (br_if $next (i32.lt_u (global.get $at) (local.get $n))))))
