;; One check of the 64-bit index is left.
;; with: aarch64
(module
  (memory i64 6 65536 shared)
  (func (export "f") (param $p i64) (result v128)
    (v128.load32_lane 3 (i64.add (i64.shl (i64.load16_u offset=6 (local.get $p)) (i64.const 2)) (i64.const 65536))
    (v128.load32_lane 2 (i64.add (i64.shl (i64.load16_u offset=4 (local.get $p)) (i64.const 2)) (i64.const 65536))
    (v128.load32_lane 1 (i64.add (i64.shl (i64.load16_u offset=2 (local.get $p)) (i64.const 2)) (i64.const 65536))
    (v128.load32_zero offset=65536 (i64.shl (i64.load16_u offset=0 (local.get $p)) (i64.const 2))))))))
