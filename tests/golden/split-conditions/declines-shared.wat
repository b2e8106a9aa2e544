;; The condition is also the result.
(module (memory 1)
  (func (export "f") (param $x i32) (param $y i32) (result i32)
    (if (local.tee $x (i32.or (i32.eqz (local.get $y)) (i32.lt_u (local.get $x) (local.get $y))))
      (then (i32.store (local.get $y) (local.get $y))))
    (local.get $x)))
