;; A check in one arm proves nothing after the arms have met.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (if (local.get $n) (then (i32.store offset=12 (local.get $p) (local.get $n))))
    (i32.load offset=8 (local.get $p))))
