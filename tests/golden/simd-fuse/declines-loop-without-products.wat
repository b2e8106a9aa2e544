;; Nothing would fuse, so the loop is not unrolled.
(module
  (memory 1)
  (func (export "f") (result v128) (local $p i32) (local $sum v128)
    (loop $next
      (local.set $sum (i32x4.add (local.get $sum) (i32x4.extend_low_i16x8_s (local.get $sum))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 1))) (i32.const 2))))
    (local.get $sum)))
