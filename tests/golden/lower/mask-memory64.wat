;; A 64-bit index past the reservation becomes the start of the guard.
;; with: masked
;; emits: cmov
(module
  (memory i64 1)
  (func (export "f") (param i64) (result i32)
    (i32.load offset=8 (local.get 0))))
