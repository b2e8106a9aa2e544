;; Eight results come back in registers and the rest above the arguments, where no spill may go.
;; with: -inline
(module
  (func $many (param i32) (result i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local.get 0) ;; times: 9
  )
  (func (export "f") (param i32) (result i32)
    (call $many (local.get 0))
    (i32.add) ;; times: 8
    (i32.add (local.get 0))))
