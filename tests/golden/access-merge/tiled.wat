;; A load takes its bytes from the stores that tile it.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x i32) (result i32)
    (i32.store8 (local.get $p) (local.get $x))
    (i32.store8 offset=1 (local.get $p) (local.get $p))
    (i32.store16 offset=2 (local.get $p) (local.get $x))
    (i32.load (local.get $p))))
