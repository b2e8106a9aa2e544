;; The subtraction has set the zero flag already.
;; lacks: test
(module (memory 1)
  (func (export "f") (param $p i32) (param $x i32)
    (loop $next
      (i32.store (local.get $p) (local.get $x))
      (br_if $next (local.tee $x (i32.sub (local.get $x) (local.get $p)))))))
