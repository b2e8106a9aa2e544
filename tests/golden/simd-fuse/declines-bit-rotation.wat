;; No shuffle moves bits within a byte.
(module
  (func (export "f") (param $x v128) (param $y v128) (result v128)
    (v128.or (i64x2.shl (local.get $x) (i32.const 7)) (i64x2.shr_u (local.get $x) (i32.const 57)))))
