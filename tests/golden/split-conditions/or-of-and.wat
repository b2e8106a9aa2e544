;; Three comparisons become three branches.
(module (memory 1)
  (func (export "f") (param $x i32) (param $y i32) (result i32)
    (if (i32.or (i32.eqz (local.get $y))
          (i32.and (i32.lt_u (local.get $x) (local.get $y)) (i32.gt_u (local.get $x) (i32.const 9))))
      (then (i32.store (local.get $y) (local.get $y))))
    (local.get $x)))
