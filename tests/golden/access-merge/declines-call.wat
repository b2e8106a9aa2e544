;; The callee may write anywhere.
(module
  (import "host" "g" (func $g))
  (memory 1)
  (func (export "f") (param $p i32) (param $x i32) (result i32)
    (i32.store (local.get $p) (local.get $x))
    (call $g)
    (i32.load8_u offset=1 (local.get $p))))
