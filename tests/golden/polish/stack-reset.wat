;; The stack pointer is where it was, so it is not reset from rbp.
;; with: -reallocate
;; lacks: mov rsp, rbp
(module
  (func (export "f") (result i32)
    (i32.const 1)))
