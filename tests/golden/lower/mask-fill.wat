;; A fill that is out of bounds gets the length 0.
;; with: masked
;; emits: cmov
(module
  (memory 1)
  (func (export "f") (param i32 i32)
    (memory.fill (local.get 0) (i32.const 0) (local.get 1))))
