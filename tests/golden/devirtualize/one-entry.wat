;; The only entry of its type takes one comparison and a direct call.
(module
  (table 5 funcref) (elem (i32.const 1) $other $one)
  (func $one (result i32) (i32.const 1)) (func $two (result i32) (i32.const 2)) (func $other)
  (func (export "f") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))
