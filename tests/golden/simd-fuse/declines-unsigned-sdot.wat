;; `sdot` would take large bytes as negative.
;; with: aarch64
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result v128)
    (i32x4.add
      (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b)))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b))))))
