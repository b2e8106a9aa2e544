;; What is copied and what is live take a round for each of these loops to settle.
;; with: -reallocate
;; falls back: polish-copies polish-liveness
(module
  (import "host" "call" (func $call))
  (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $x i32)
    (i32.store (local.get $q) (i32.popcnt (local.get $x)))
    loop (i32.store (local.get $p) (local.get $x))
    block loop (br_if 1 (i32.load offset=# (i32.const 0))) ;; times: 14
    (call $call)
    (br 0) end end ;; times: 14
    (br 0) end))
