;; One lane is missing from the sum.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result i32)
    (i32.add (i32.add (i32x4.extract_lane 0 (local.get $a)) (i32x4.extract_lane 1 (local.get $a)))
      (i32x4.extract_lane 2 (local.get $a)))))
