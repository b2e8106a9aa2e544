;; The spills take more than 4 KiB, so the prologue probes the stack.
;; falls back: frame-too-large
(module (memory 1)
  (func (export "f") (param $p i32)
    (local $v# i64) ;; times: 600
    (local.set $v# (i64.load offset=# (local.get $p))) ;; times: 600
    (i32.store (i32.const 0) (i32.const 0))
    (i64.store offset=# (local.get $p) (local.get $v#)) ;; times: 600
  ))
