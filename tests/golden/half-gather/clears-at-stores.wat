;; Stores at a constant address in the table, or through its address, clear the flag.
;; The last two cannot reach it.
(module
  (memory 6)
  (func (export "gather") (param $p i32) (result v128)
    (v128.load32_lane offset=65536 3 (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 2 (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (i32.load16_u offset=0 (local.get $p)) (i32.const 2)))))))
  (func (export "f") (param $i i32)
    (i32.store (i32.const 70000) (i32.const 7))
    (i32.store8 offset=65536 (local.get $i) (i32.const 7))
    (i32.store (i32.const 16) (i32.const 7))
    (i32.store (local.get $i) (i32.const 7))))
