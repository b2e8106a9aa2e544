;; A third result may come back through memory.
;; falls back: frame-results
(module
  (func (export "f") (param i32) (result i32 i32 i32) (local.get 0) (local.get 0) (local.get 0)))
