;; The lanes are not in the order of their addresses.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result v128)
    (i32x4.splat (i32.load (local.get $p)))
    (i32x4.replace_lane 1 (i32.load offset=8 (local.get $p)))
    (i32x4.replace_lane 2 (i32.load offset=4 (local.get $p)))
    (i32x4.replace_lane 3 (i32.load offset=12 (local.get $p)))))
