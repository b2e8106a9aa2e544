;; More values outlive the call than it preserves. One that is needed once more is read from its slot.
;; emits: , [rsp+
(module
  (import "host" "call" (func $call))
  (func (export "f") (param i64 i64 i64 i64 i64) (result i64)
    (call $call)
    (i64.sub (i64.sub (i64.sub (i64.sub (local.get 0) (local.get 1)) (local.get 2)) (local.get 3))
      (local.get 4))))
