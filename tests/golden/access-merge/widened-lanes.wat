;; Four halves are one widening load.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result v128)
    (i32x4.splat (i32.load16_s (local.get $p)))
    (i32x4.replace_lane 1 (i32.load16_s offset=2 (local.get $p)))
    (i32x4.replace_lane 2 (i32.load16_s offset=4 (local.get $p)))
    (i32x4.replace_lane 3 (i32.load16_s offset=6 (local.get $p)))))
