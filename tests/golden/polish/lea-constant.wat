;; A copy and a subtraction are one `lea`.
;; with: -reallocate
;; emits: lea eax, [rdi+2]
(module
  (func (export "f") (param $x i32) (result i32)
    (i32.sub (local.get $x) (i32.const -2))))
