;; Its code is not decoded again.
;; with: aarch64
(module (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (loop $next
      (if (i32.eqz (i32.load (local.get $p))) (then (return (i32.load offset=8 (local.get $p)))))
      (br_if $next (local.tee $p (i32.load offset=4 (local.get $p)))))
    (i32.const -1)))
