;; A write to the table ends the hardware conversion, also in a function whose bounds checks merge.
(module
  (memory i64 8 8)
  (data (i64.const 0) "\00\3c\00\3c\00\3c\00\3c")
  (func (export "fill") (local $half i32) (local $x i32)
    (loop $next
      (local.set $x (i32.shl (i32.and (local.get $half) (i32.const 0x7fff)) (i32.const 13)))
      (i32.store offset=65536 (i64.shl (i64.extend_i32_u (local.get $half)) (i64.const 2))
        (i32.or (i32.shl (i32.shr_u (local.get $half) (i32.const 15)) (i32.const 31))
          (select
            (i32.or (local.get $x) (select (i32.const 0x7fc00000) (i32.const 0x7f800000) (i32.and (local.get $half) (i32.const 1023))))
            (i32.reinterpret_f32 (f32.mul (f32.reinterpret_i32 (local.get $x)) (f32.const 0x1p112)))
            (i32.ge_u (local.get $x) (i32.const 0xf800000)))))
      (br_if $next (i32.eqz (i32.shr_u (local.tee $half (i32.add (local.get $half) (i32.const 1))) (i32.const 16))))))
  (func (export "gather") (param $p i64) (result v128)
    (v128.load32_lane offset=65536 3 (i64.shl (i64.load16_u offset=6 (local.get $p)) (i64.const 2))
    (v128.load32_lane offset=65536 2 (i64.shl (i64.load16_u offset=4 (local.get $p)) (i64.const 2))
    (v128.load32_lane offset=65536 1 (i64.shl (i64.load16_u offset=2 (local.get $p)) (i64.const 2))
    (v128.load32_zero offset=65536 (i64.shl (i64.load16_u offset=0 (local.get $p)) (i64.const 2)))))))
  ;; The entry for 1.0.
  (func (export "overwrite") (param $p i64) (result i32)
    (f32.store (i64.const 126976) (f32.const 7))
    (i32.add (i32.load16_u (local.get $p)) (i32.load16_u (i64.add (local.get $p) (i64.const 2))))))

(invoke "fill")
(assert_return (invoke "gather" (i64.const 0)) (v128.const f32x4 1 1 1 1))
(assert_return (invoke "overwrite" (i64.const 0)) (i32.const 0x7800))
(assert_return (invoke "gather" (i64.const 0)) (v128.const f32x4 7 7 7 7))
