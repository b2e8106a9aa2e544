;; Signed halves reach below the table.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result v128)
    (v128.load32_lane offset=65536 3 (i32.shl (i32.load16_s offset=6 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 2 (i32.shl (i32.load16_s offset=4 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i32.load16_s offset=2 (local.get $p)) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (i32.load16_s offset=0 (local.get $p)) (i32.const 2))))))))
