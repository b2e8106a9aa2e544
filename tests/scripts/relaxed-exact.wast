;; WAST_OPTIONS=exact
;; Under `exact`, relaxed SIMD gives the results of the deterministic profile on every CPU.
(module
  (func (export "swizzle") (param v128 v128) (result v128) (i8x16.relaxed_swizzle (local.get 0) (local.get 1)))
  (func (export "trunc_s") (param v128) (result v128) (i32x4.relaxed_trunc_f32x4_s (local.get 0)))
  (func (export "trunc_u") (param v128) (result v128) (i32x4.relaxed_trunc_f32x4_u (local.get 0)))
  (func (export "trunc_f64") (param v128) (result v128) (i32x4.relaxed_trunc_f64x2_s_zero (local.get 0)))
  (func (export "min") (param v128 v128) (result v128) (f32x4.relaxed_min (local.get 0) (local.get 1)))
  (func (export "max") (param v128 v128) (result v128) (f64x2.relaxed_max (local.get 0) (local.get 1)))
  (func (export "select") (param v128 v128 v128) (result v128)
    (i32x4.relaxed_laneselect (local.get 0) (local.get 1) (local.get 2)))
  (func (export "q15") (param v128) (result v128) (i16x8.relaxed_q15mulr_s (local.get 0) (local.get 0)))
  (func (export "dot") (param v128 v128) (result v128) (i16x8.relaxed_dot_i8x16_i7x16_s (local.get 0) (local.get 1)))
  (func (export "dot_add") (param v128 v128 v128) (result v128)
    (i32x4.relaxed_dot_i8x16_i7x16_add_s (local.get 0) (local.get 1) (local.get 2)))
  (func (export "madd") (param v128 v128 v128) (result v128) (f32x4.relaxed_madd (local.get 0) (local.get 1) (local.get 2))))
(assert_return
  (invoke "swizzle" (v128.const i8x16 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16) (v128.const i8x16 0 15 16 17 127 128 255 3 0 0 0 0 0 0 0 0))
  (v128.const i8x16 1 16 0 0 0 0 0 4 1 1 1 1 1 1 1 1))
(assert_return (invoke "trunc_s" (v128.const f32x4 nan 3e9 -3e9 -1.5)) (v128.const i32x4 0 0x7fffffff 0x80000000 -1))
(assert_return (invoke "trunc_u" (v128.const f32x4 nan 5e9 -1 3e9)) (v128.const i32x4 0 -1 0 3000000000))
(assert_return (invoke "trunc_f64" (v128.const f64x2 nan 3e9)) (v128.const i32x4 0 0x7fffffff 0 0))
(assert_return (invoke "min" (v128.const f32x4 nan 1 0 -0) (v128.const f32x4 1 nan -0 0))
  (v128.const f32x4 nan:canonical nan:canonical -0 -0))
(assert_return (invoke "max" (v128.const f64x2 nan 0) (v128.const f64x2 1 -0)) (v128.const f64x2 nan:canonical 0))
(assert_return (invoke "select" (v128.const i32x4 -1 -1 -1 -1) (v128.const i32x4 0 0 0 0) (v128.const i32x4 0x80000000 0x7f00ff01 0 -1))
  (v128.const i32x4 0x80000000 0x7f00ff01 0 -1))
(assert_return (invoke "q15" (v128.const i16x8 -32768 16384 0 0 0 0 0 0)) (v128.const i16x8 32767 8192 0 0 0 0 0 0))
(assert_return
  (invoke "dot" (v128.const i8x16 -128 -128 2 3 0 0 0 0 0 0 0 0 0 0 0 0) (v128.const i8x16 -128 -128 -1 -2 0 0 0 0 0 0 0 0 0 0 0 0))
  (v128.const i16x8 32767 -8 0 0 0 0 0 0))
(assert_return
  (invoke "dot_add" (v128.const i8x16 -128 -128 2 3 0 0 0 0 0 0 0 0 0 0 0 0) (v128.const i8x16 -128 -128 -1 -2 0 0 0 0 0 0 0 0 0 0 0 0) (v128.const i32x4 1 2 3 4))
  (v128.const i32x4 32760 2 3 4))
(assert_return
  (invoke "madd" (v128.const f32x4 0x1.fffffep127 2 0 0) (v128.const f32x4 2 3 0 0) (v128.const f32x4 -0x1.fffffep127 1 0 0))
  (v128.const f32x4 inf 7 0 0))
