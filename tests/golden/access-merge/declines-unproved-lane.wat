;; The first lane may be accessible where the vector is not.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32x4.extract_lane 0 (v128.load (local.get $p)))))
