;; An instruction changes the table.
(module
  (table 2 funcref) (elem (i32.const 1) $one) (func $one (result i32) (i32.const 1))
  (func (export "clear") (table.set (i32.const 1) (ref.null func)))
  (func (export "f") (result i32) (call_indirect (result i32) (i32.const 1))))
