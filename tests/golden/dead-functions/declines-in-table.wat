;; An exported table leads to it.
(module
  (table (export "t") 1 funcref) (elem (i32.const 0) $hidden) (func $hidden) (func (export "f")))
