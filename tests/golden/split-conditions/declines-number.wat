;; 2 and 1 are both true, and their `and` is not.
(module (memory 1)
  (func (export "f") (param $x i32) (param $y i32) (result i32)
    (if (i32.and (local.get $x) (i32.eqz (local.get $y)))
      (then (i32.store (local.get $y) (local.get $y))))
    (local.get $x)))
