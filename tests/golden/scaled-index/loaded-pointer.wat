;; A pointer that is also a number stays in one register.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (local.set $x (i32.load (local.get $x)))
    (i32.add (local.get $x) (i32.load offset=8 (local.get $x)))))
