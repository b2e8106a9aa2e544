;; The index into a table that may change goes through a conditional move.
;; with: masked
;; emits: cmov
(module
  (table (export "table") 2 funcref)
  (func (export "f") (param i32) (result i32)
    (call_indirect (result i32) (local.get 0))))
