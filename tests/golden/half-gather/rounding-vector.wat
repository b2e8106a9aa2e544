;; ggml's rounding in four lanes.
;; with: aarch64
(module
  (memory 6)
  (func (export "f") (param $x v128) (result v128) (local $doubled v128) (local $bias v128) (local $sum v128)
    (local.set $doubled (i32x4.shl (local.get $x) (i32.const 1)))
    (local.set $bias (i32x4.add
      (v128.and (i32x4.shr_u (i32x4.max_u (local.get $doubled) (v128.const i32x4 0x71000000 0x71000000 0x71000000 0x71000000)) (i32.const 1))
        (v128.const i32x4 0x7f800000 0x7f800000 0x7f800000 0x7f800000))
      (v128.const i32x4 0x7800000 0x7800000 0x7800000 0x7800000)))
    (local.set $sum (f32x4.add
      (f32x4.mul (f32x4.mul (f32x4.abs (local.get $x)) (v128.const f32x4 0x1p112 0x1p112 0x1p112 0x1p112)) (v128.const f32x4 0x1p-110 0x1p-110 0x1p-110 0x1p-110))
      (local.get $bias)))
    (v128.bitselect (v128.const i32x4 0x7e00 0x7e00 0x7e00 0x7e00)
      (i32x4.add
        (v128.and (i32x4.shr_u (local.get $sum) (i32.const 13)) (v128.const i32x4 0x7c00 0x7c00 0x7c00 0x7c00))
        (v128.and (local.get $sum) (v128.const i32x4 0xfff 0xfff 0xfff 0xfff)))
      (i32x4.gt_u (local.get $doubled) (v128.const i32x4 0xff000000 0xff000000 0xff000000 0xff000000)))))
