;; The products of the bytes `j` and `j + 8` are added by `pmaddubsw`.
;; emits: x86_pmaddubsw
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (result v128) (local $a v128) (local $b v128)
    (local.set $a (v128.and (v128.load (local.get $p)) (i8x16.splat (i32.const 63))))
    (local.set $b (v128.load (local.get $q)))
    (i32x4.add
      (i32x4.extend_low_i16x8_s (i16x8.extmul_low_i8x16_s (local.get $a) (local.get $b)))
      (i32x4.extend_low_i16x8_s (i16x8.extmul_high_i8x16_s (local.get $a) (local.get $b))))))
