;; These loads feed one `pmaddwd`, so they are not split.
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (result v128)
    (i32x4.dot_i16x8_s (v128.load (local.get $p)) (v128.load (local.get $q)))))
