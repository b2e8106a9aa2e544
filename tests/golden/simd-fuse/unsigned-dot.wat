;; Whole unsigned bytes are exact against small enough ones.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result v128)
    (local.set $b (v128.and (local.get $b) (i8x16.splat (i32.const 63))))
    (i32x4.add
      (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b)))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b))))))
