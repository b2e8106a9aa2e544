;; The word for a seventh argument stays below the new slots, and is made again after the call.
;; emits: sub rsp, 0x10
(module
  (import "host" "seven" (func $seven (param i64 i64 i64 i64 i64 i64 i64)))
  (func (export "f") (param i64)
    (local.get 0) ;; times: 7
    (call $seven)))
