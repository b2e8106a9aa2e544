;; Two words, at a 64-bit index to which a constant is added.
(module
  (memory i64 1)
  (func (export "f") (param $p i64) (result i64)
    (i64.load32_u (local.get $p))
    (i64.shl (i64.load32_u (i64.add (local.get $p) (i64.const 4))) (i64.const 32)) (i64.or)))
