;; LLVM's reduction by shuffles is a sum of all lanes too.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result i32)
    (local.set $a (v128.and (local.get $a) (i8x16.splat (i32.const 15))))
    (local.set $a (i32x4.add
      (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b)))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b)))))
    (local.set $a (i32x4.add (local.get $a)
      (i8x16.shuffle 8 9 10 11 12 13 14 15 0 1 2 3 0 1 2 3 (local.get $a) (local.get $a))))
    (local.set $a (i32x4.add (local.get $a)
      (i8x16.shuffle 4 5 6 7 0 1 2 3 0 1 2 3 0 1 2 3 (local.get $a) (local.get $a))))
    (i32x4.extract_lane 0 (local.get $a))))
