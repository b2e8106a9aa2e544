;; Hundreds of values live through hundreds of blocks.
;; falls back: reallocate-too-many-live
(module (memory 1)
  (func (export "f") (param $p i32)
    (local $v# i64) ;; times: 200
    (local.set $v# (i64.load offset=# (local.get $p))) ;; times: 200
    (if (i32.load offset=# (local.get $p)) (then (i32.store (local.get $p) (i32.const #)))) ;; times: 400
    (i64.store offset=# (local.get $p) (local.get $v#)) ;; times: 200
  ))
