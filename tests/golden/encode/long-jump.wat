;; A jump is short where it reaches, and long where it does not.
;; emits: je short
;; emits: jne 6
(module (memory 1)
  (func (export "f") (param $p i32) (param $x i32)
    (loop $next
      (if (local.get $x) (then (i32.store (local.get $p) (local.get $x))))
      (i32.store offset=100# (local.get $p) (i32.const 1000)) ;; times: 12
      (br_if $next (i32.load (local.get $p))))))
