;; Two imports may be one global.
(module (import "host" "at" (global $at (mut i32))) (memory 1)
  (func (export "f") (param $n i32)
    (loop $next
      (if (i32.load (global.get $at)) (then
        (global.set $at (i32.add (global.get $at) (i32.const 4)))))
      (br_if $next (i32.lt_u (global.get $at) (local.get $n))))))
