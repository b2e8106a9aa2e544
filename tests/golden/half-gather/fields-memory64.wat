;; The halves are fields of a 64-bit number, as Emscripten writes it. The table's checks go too.
(module
  (memory i64 6 65536 shared)
  (func (export "f") (param $w i64) (result v128)
    (v128.load32_lane 3 (i64.add (i64.and (i64.shr_u (local.get $w) (i64.const 46)) (i64.const 262140)) (i64.const 65536))
    (v128.load32_lane 2 (i64.add (i64.and (i64.shr_u (local.get $w) (i64.const 30)) (i64.const 262140)) (i64.const 65536))
    (v128.load32_lane 1 (i64.add (i64.and (i64.shr_u (local.get $w) (i64.const 14)) (i64.const 262140)) (i64.const 65536))
    (v128.load32_zero offset=65536 (i64.shl (i64.and (local.get $w) (i64.const 65535)) (i64.const 2))))))))
