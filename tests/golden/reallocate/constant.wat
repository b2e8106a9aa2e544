;; A constant is made only just before the op that needs it, and a counter keeps its register.
(module
  (import "host" "call" (func $call (param i64)))
  (func (export "f") (param $n i32)
    (loop $next
      (call $call (i64.const 0x123456789))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
