;; The path to a function that never returns moves out of line.
(module
  (import "env" "log" (func $log))
  (func $abort (call $log) (unreachable))
  (func (export "f") (param i32) (if (local.get 0) (then (call $abort))) (call $log)))
