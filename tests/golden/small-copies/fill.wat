;; A fill of 6 bytes is two overlapping stores.
(module (memory 1)
  (func (export "f") (param i32 i32) (memory.fill (local.get 0) (local.get 1) (i32.const 6))))
