;; Instantiation must still trap.
(module
  (table 2 funcref) (elem (i32.const 2) $one) (func $one (result i32) (i32.const 1))
  (func (export "f") (result i32) (call_indirect (result i32) (i32.const 1))))
