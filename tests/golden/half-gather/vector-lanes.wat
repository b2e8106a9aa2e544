;; The halves are the upper lanes of a vector.
(module
  (memory 6)
  (func (export "f") (param $v v128) (result v128)
    (v128.load32_lane offset=65536 3 (i32.shl (i16x8.extract_lane_u 7 (local.get $v)) (i32.const 2))
    (v128.load32_lane offset=65536 2 (i32.shl (i16x8.extract_lane_u 6 (local.get $v)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i16x8.extract_lane_u 5 (local.get $v)) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (i16x8.extract_lane_u 4 (local.get $v)) (i32.const 2))))))))
