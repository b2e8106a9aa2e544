;; The same dot product, spelled with `extmul` and `extadd_pairwise`.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result v128)
    (local.set $a (v128.and (local.get $a) (i8x16.splat (i32.const 15))))
    (i32x4.add
      (i32x4.extadd_pairwise_i16x8_s (i16x8.extmul_low_i8x16_s (local.get $a) (local.get $b)))
      (i32x4.extadd_pairwise_i16x8_s (i16x8.extmul_high_i8x16_s (local.get $a) (local.get $b))))))
