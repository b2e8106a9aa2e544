;; Either side may be the usual one.
(module
  (import "env" "log" (func $log))
  (func (export "f") (param i32) (if (local.get 0) (then (call $log))) (call $log)))
