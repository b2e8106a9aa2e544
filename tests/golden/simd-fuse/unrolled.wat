;; Two iterations share one widening.
(module
  (memory 1)
  (func (export "f") (param $end i32) (result v128) (local $p i32) (local $a v128) (local $b v128) (local $sum v128)
    (loop $next
      (local.set $a (v128.and (v128.load (local.get $p)) (i8x16.splat (i32.const 15))))
      (local.set $b (v128.load offset=64 (local.get $p)))
      (local.set $sum (i32x4.add (local.get $sum) (i32x4.add
        (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b)))
        (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b))))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 16))) (i32.const 32))))
    (local.get $sum)))
