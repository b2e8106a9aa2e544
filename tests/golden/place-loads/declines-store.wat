;; A load does not pass a store.
(module (memory 1)
  (func (export "f") (param i32 i32) (result i32)
    (i32.load (local.get 0))
    (i32.store (local.get 1) (i32.const 0))))
