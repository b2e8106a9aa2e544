;; The one test that `devirtualize` leaves also masks the index.
;; with: masked
;; emits: cmov
(module
  (table funcref (elem $other $one $two))
  (func $other)
  (func $one (result i32) (i32.const 1))
  (func $two (result i32) (i32.const 2))
  (func (export "f") (param i32) (result i32)
    (call_indirect (result i32) (local.get 0))))
