;; Cranelift's frame is just below 4 KiB, and the new one, with its scratch word, might not be.
;; falls back: reallocate-too-many-slots
(module (memory 1)
  (func (export "f") (param $p i32)
    (local $v# i64) ;; times: 516
    (local.set $v# (i64.load offset=# (local.get $p))) ;; times: 516
    (i32.store (i32.const 0) (i32.const 0))
    (i64.store offset=# (local.get $p) (local.get $v#)) ;; times: 516
  ))
