;; The last lane ends where the vector does, so it traps alike.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32x4.extract_lane 3 (v128.load (local.get $p)))))
