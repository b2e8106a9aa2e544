;; Without `sdot`, bytes are multiplied as they widen.
;; with: aarch64 baseline
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result v128)
    (local.set $a (i8x16.sub (i8x16.shr_u (local.get $a) (i32.const 4)) (i8x16.splat (i32.const 8))))
    (i32x4.add
      (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_s (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b)))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_s (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b))))))
