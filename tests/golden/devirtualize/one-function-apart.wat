;; Entries that lie apart keep the checks, and one function in all of them is called directly.
(module
  (table 5 funcref) (elem (i32.const 1) $one $other $one)
  (func $one (result i32) (i32.const 1)) (func $two (result i32) (i32.const 2)) (func $other)
  (func (export "f") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))
