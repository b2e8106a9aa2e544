;; A call names its target and its handler, and a tail call ends its block.
;; with: -reallocate -inline
;; emits: call Function(0)
;; emits: catch block
;; emits: jmp Function(1)
(module
  (import "host" "may-throw" (func $may_throw))
  (func $next (result i32) (i32.const 1))
  (func (export "f") (result i32)
    (block $caught (try_table (catch_all $caught) (call $may_throw) (return (i32.const 0))))
    (return_call $next)))
