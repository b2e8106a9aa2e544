;; A tail call moves the return address to make room for arguments on the stack.
;; falls back: frame-tail-call
(module
  (import "host" "seven" (func $seven (param i32 i32 i32 i32 i32 i32 i32)))
  (func (export "f") (param i32)
    (local.get 0) ;; times: 7
    (return_call $seven)))
