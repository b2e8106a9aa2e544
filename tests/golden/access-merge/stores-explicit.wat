;; The second check follows from the first.
;; with: explicit aarch64
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x i32)
    (i32.store8 offset=1 (local.get $p) (i32.shr_u (local.get $x) (i32.const 8)))
    (i32.store8 (local.get $p) (local.get $x))))
