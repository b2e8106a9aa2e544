;; The first turn's store must happen although the invariant access traps.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32)
    (loop
      (i32.store (local.get $n) (local.get $n))
      (i32.store (local.get $p) (local.get $n))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
