;; Two lanes of one vector share a conversion, which gives them their signs too.
(module
  (memory 6)
  (func (export "f") (param $v v128) (result i32 i32) (local $x f32) (local $bits i32) (local $sum i32)
    (local.set $bits (i32.reinterpret_f32 (local.tee $x (f32x4.extract_lane 3 (local.get $v)))))
    (local.set $sum (i32.reinterpret_f32 (f32.add
      (f32.mul (f32.mul (f32.abs (local.get $x)) (f32.const 0x1p112)) (f32.const 0x1p-110))
      (f32.reinterpret_i32 (select (i32.const 0x40000000)
        (i32.add (i32.and (local.get $bits) (i32.const 0x7f800000)) (i32.const 0x7800000))
        (i32.lt_u (i32.shl (local.get $bits) (i32.const 1)) (i32.const 0x71000000)))))))
    (i32.or (i32.and (i32.shr_u (local.get $bits) (i32.const 16)) (i32.const 0x8000))
      (select (i32.const 0x7e00)
        (i32.add
          (i32.and (i32.shr_u (local.get $sum) (i32.const 13)) (i32.const 0x7c00))
          (i32.and (local.get $sum) (i32.const 0xfff)))
        (i32.gt_u (i32.shl (local.get $bits) (i32.const 1)) (i32.const 0xff000000))))
    (local.set $bits (i32.reinterpret_f32 (local.tee $x (f32x4.extract_lane 2 (local.get $v)))))
    (local.set $sum (i32.reinterpret_f32 (f32.add
      (f32.mul (f32.mul (f32.abs (local.get $x)) (f32.const 0x1p112)) (f32.const 0x1p-110))
      (f32.reinterpret_i32 (select (i32.const 0x40000000)
        (i32.add (i32.and (local.get $bits) (i32.const 0x7f800000)) (i32.const 0x7800000))
        (i32.lt_u (i32.shl (local.get $bits) (i32.const 1)) (i32.const 0x71000000)))))))
    (i32.or (i32.and (i32.shr_u (local.get $bits) (i32.const 16)) (i32.const 0x8000))
      (select (i32.const 0x7e00)
        (i32.add
          (i32.and (i32.shr_u (local.get $sum) (i32.const 13)) (i32.const 0x7c00))
          (i32.and (local.get $sum) (i32.const 0xfff)))
        (i32.gt_u (i32.shl (local.get $bits) (i32.const 1)) (i32.const 0xff000000))))))
