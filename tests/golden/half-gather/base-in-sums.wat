;; The table is in an addition, or split between one and the offset.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result v128)
    (v128.load32_lane offset=65536 3 (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2))
    (v128.load32_lane 2 (i32.add (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2)) (i32.const 65536))
    (v128.load32_lane offset=5536 1 (i32.add (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2)) (i32.const 60000))
    (v128.load32_splat (i32.add (i32.shl (i32.load16_u offset=0 (local.get $p)) (i32.const 2)) (i32.const 65536))))))))
