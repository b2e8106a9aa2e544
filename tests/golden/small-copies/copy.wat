;; All loads come before the stores, and the highest store first.
(module (memory 1)
  (func (export "f") (param i32 i32) (memory.copy (local.get 0) (local.get 1) (i32.const 40))))
