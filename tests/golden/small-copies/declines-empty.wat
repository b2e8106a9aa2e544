;; An empty copy touches nothing, yet traps past the end.
(module (memory 1)
  (func (export "f") (param i32 i32) (memory.copy (local.get 0) (local.get 1) (i32.const 0))))
