;; A value that a register still holds is copied from there, not loaded from its slot.
;; with: -reallocate
;; emits: mov rdi, rdx
(module
  (import "host" "call" (func $call (param i32)))
  (func (export "f") (param i32 i32 i32 i32 i32 i32) (result i32)
    (call $call (local.get 2))
    (i32.xor (i32.sub (local.get 0) (local.get 2)) (i32.xor (local.get 1) (i32.popcnt (local.get 4))))))
