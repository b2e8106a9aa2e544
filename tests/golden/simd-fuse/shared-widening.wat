;; Two dot products add up in 16 bits and widen once.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (param $c v128) (result v128)
    (local.set $a (v128.and (local.get $a) (i8x16.splat (i32.const 15))))
    (i32x4.add
    (i32x4.add
      (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b)))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b))))
    (i32x4.add
      (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $c)))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $c)))))))
