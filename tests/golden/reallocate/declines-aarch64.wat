;; aarch64 has registers to spare.
;; with: aarch64
(module (memory 1)
  (func (export "f") (param i32) (result i32) (i32.load (i32.load (local.get 0)))))
