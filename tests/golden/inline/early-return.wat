;; A return in the callee leaves only the callee.
(module
  (func $abs (param i32) (result i32)
    (if (i32.ge_s (local.get 0) (i32.const 0)) (then (return (local.get 0))))
    (i32.sub (i32.const 0) (local.get 0)))
  (func (export "f") (param i32) (result i32) (i32.add (call $abs (local.get 0)) (i32.const 1))))
