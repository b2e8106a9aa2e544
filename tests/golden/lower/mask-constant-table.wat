;; The index into a constant table is masked before the type is read.
;; with: masked
;; emits: cmov
(module
  (table funcref (elem $one $other $two))
  (func $one (result i32) (i32.const 1))
  (func $other)
  (func $two (result i32) (i32.const 2))
  (func (export "f") (param i32) (result i32)
    (call_indirect (result i32) (local.get 0))))
