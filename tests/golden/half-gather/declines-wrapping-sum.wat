;; Lane 1 traps when its sum wraps below zero, and a wide load would not.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result v128)
    (v128.load32_lane offset=65536 3 (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 2 (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i32.load16_u offset=4 (i32.add (local.get $p) (i32.const -2))) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (i32.load16_u offset=0 (local.get $p)) (i32.const 2))))))))
