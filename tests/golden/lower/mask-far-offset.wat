;; Where even index 0 may be out of bounds, the whole address is masked.
;; with: masked explicit
;; emits: cmov
(module
  (memory 1)
  (func (export "f") (param i32) (result i32)
    (i32.load offset=100000 (local.get 0))))
