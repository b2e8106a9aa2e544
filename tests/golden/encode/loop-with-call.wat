;; A loop with a call is not worth padding.
;; lacks: nop
(module
  (import "host" "call" (func $call))
  (memory 1)
  (func (export "f") (param $p i32)
    (i32.store offset=100# (local.get $p) (i32.const 1000)) ;; times: 2
    (loop $next (call $call) (br_if $next (i32.load (local.get $p))))))
