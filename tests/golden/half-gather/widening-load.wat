;; The halves are the lanes of `v128.load16x4_u`, which becomes a plain load.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result v128) (local $v v128)
    (local.set $v (v128.load16x4_u (local.get $p)))
    (v128.load32_lane offset=65536 3 (i32.shl (i32x4.extract_lane 3 (local.get $v)) (i32.const 2))
    (v128.load32_lane offset=65536 2 (i32.shl (i32x4.extract_lane 2 (local.get $v)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i32x4.extract_lane 1 (local.get $v)) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (i32x4.extract_lane 0 (local.get $v)) (i32.const 2))))))))
