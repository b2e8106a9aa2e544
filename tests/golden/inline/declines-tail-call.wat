;; The callee must really give up its frame.
(module
  (import "env" "next" (func $next))
  (func $step (return_call $next))
  (func (export "f") (call $step)))
