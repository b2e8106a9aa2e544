;; A rotation by whole bytes is a shuffle.
;; emits: shuffle
(module
  (func (export "f") (param $x v128) (param $y v128) (result v128)
    (v128.or (i64x2.shl (local.get $x) (i32.const 24)) (i64x2.shr_u (local.get $x) (i32.const 40)))))
