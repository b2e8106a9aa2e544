;; A call may clear the flag, so it is tested in every iteration.
(module
  (import "host" "other" (func $other))
  (memory 6)
  (func (export "f") (param $p i32) (param $end i32) (result v128) (local $sum v128)
    (loop $next
      (call $other)
      (local.set $sum (f32x4.add (local.get $sum)
        (v128.load32_lane offset=65536 3 (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2))
        (v128.load32_lane offset=65536 2 (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2))
        (v128.load32_lane offset=65536 1 (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2))
        (v128.load32_zero offset=65536 (i32.shl (i32.load16_u offset=0 (local.get $p)) (i32.const 2))))))))
      (local.set $p (i32.add (local.get $p) (i32.const 8)))
      (br_if $next (i32.ne (local.get $p) (local.get $end))))
    (local.get $sum)))
