;; A wider check proves a later one, across a store and a branch.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32)
    (i32.store offset=8 (local.get $p) (local.get $n))
    (if (local.get $n) (then (i32.store8 (i32.add (local.get $p) (i32.const 3)) (local.get $n))))))
