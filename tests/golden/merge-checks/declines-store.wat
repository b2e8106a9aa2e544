;; The store must happen although the load traps.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.store (local.get $p) (local.get $n))
    (i32.load offset=8 (local.get $p))))
