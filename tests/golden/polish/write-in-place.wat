;; A result that is only copied is written where it is needed.
;; with: -reallocate
;; emits: popcnt r1
(module
  (import "host" "call" (func $call (param i64)))
  (func (export "f") (param i64 i64 i64) (result i64)
    (local.set 2 (i64.popcnt (local.get 2)))
    (call $call (local.get 0))
    (i64.and (local.get 2) (i64.const 40000))))
