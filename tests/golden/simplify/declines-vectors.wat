;; Cranelift's optimiser knows more about these.
(module (func (export "f") (param v128 i32) (result v128 i32)
  (i32x4.mul (local.get 0) (local.get 0))
  (i32.add (local.get 1) (i32.const 0))))
