;; The operand that dies is the one to be overwritten, which saves a copy of the other.
(module
  (func (export "f") (param $kept i64) (param $spent i64) (result i64)
    (i64.sub (i64.xor (local.get $kept) (local.get $spent)) (local.get $kept))))
