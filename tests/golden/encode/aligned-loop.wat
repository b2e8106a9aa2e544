;; The loop would cross a cache line, so it starts on the next.
;; emits: nop
(module (memory 1)
  (func (export "f") (param $p i32)
    (i32.store offset=100# (local.get $p) (i32.const 1000)) ;; times: 4
    (loop $next (br_if $next (local.tee $p (i32.load offset=1000 (local.get $p)))))))
