;; Nothing reads the saved register again, since the function never returns.
;; with: -reallocate
;; lacks: [rsp
(module
  (import "host" "call" (func $call (param i32)))
  (func (export "f") (param i32)
    (loop (call $call (local.get 0)) (br 0))))
