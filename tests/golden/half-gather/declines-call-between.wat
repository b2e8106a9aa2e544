;; The call may change the later halves.
(module
  (import "host" "other" (func $other))
  (memory 6)
  (func (export "f") (param $p i32) (param $q i32) (result v128) (local $first i32)
    (local.set $first (i32.load16_u (local.get $p)))
    (call $other)
    (v128.load32_lane offset=65536 3 (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 2 (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (local.get $first) (i32.const 2))))))))
