;; Some NaNs would reach the instruction, which keeps their payload.
(module
  (memory 6)
  (func (export "f") (param $x f32) (result i32) (local $doubled i32) (local $bias i32) (local $sum i32)
    (local.set $doubled (i32.shl (i32.reinterpret_f32 (local.get $x)) (i32.const 1)))
    (local.set $bias (select (i32.const 0x40000000)
      (i32.add (i32.and (i32.reinterpret_f32 (local.get $x)) (i32.const 0x7f800000)) (i32.const 0x7800000))
      (i32.lt_u (local.get $doubled) (i32.const 0x71000000))))
    (local.set $sum (i32.reinterpret_f32 (f32.add
      (f32.mul (f32.mul (f32.abs (local.get $x)) (f32.const 0x1p112)) (f32.const 0x1p-110))
      (f32.reinterpret_i32 (local.get $bias)))))
    (select (i32.const 0x7e00)
      (i32.add
        (i32.and (i32.shr_u (local.get $sum) (i32.const 13)) (i32.const 0x7c00))
        (i32.and (local.get $sum) (i32.const 0xfff)))
      (i32.gt_u (local.get $doubled) (i32.const 0xff800000)))))
