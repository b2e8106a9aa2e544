;; The bounds, null and type checks stay.
;; with: -devirtualize
(module
  (table 2 funcref) (elem (i32.const 1) $one) (func $one (result i32) (i32.const 1))
  (func (export "f") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))
