;; A zero is made by `xor`.
;; emits: xor eax, eax
(module
  (func (export "f") (result i32)
    (i32.const 0)))
