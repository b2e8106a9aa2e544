;; A check covers its index plus a bounded number.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.store offset=60 (local.get $p) (local.get $n))
    (i32.load (i32.add (local.get $p) (i32.and (local.get $n) (i32.const 31))))))
