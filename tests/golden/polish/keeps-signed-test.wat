;; A signed condition also reads the overflow flag, which the subtraction may set.
;; emits: test
(module (memory 1)
  (func (export "f") (param $p i32) (param $x i32)
    (loop $next
      (i32.store (local.get $p) (local.get $x))
      (br_if $next (i32.gt_s (local.tee $x (i32.sub (local.get $x) (local.get $p))) (i32.const 0))))))
