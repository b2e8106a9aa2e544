;; An earlier load shows that the whole vector is accessible.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32.add (i32.load8_u offset=16 (local.get $p)) (i32x4.extract_lane 1 (v128.load (local.get $p))))))
