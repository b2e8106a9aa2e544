;; A 32-bit result has its upper half zero already.
;; with: -reallocate
(module (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load (i32.popcnt (local.get $x)))))
