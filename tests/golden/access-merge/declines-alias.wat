;; The second store may hit the first.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x i32) (param $q i32) (result i32)
    (i32.store (local.get $p) (local.get $x))
    (i32.store8 (local.get $q) (local.get $x))
    (i32.load8_u offset=1 (local.get $p))))
