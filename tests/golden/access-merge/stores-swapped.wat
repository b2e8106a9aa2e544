;; A load has shown that the bytes are accessible. They go in big-endian order.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x i32) (result i32)
    (i32.load8_u offset=4 (local.get $p))
    (i32.store8 (local.get $p) (i32.shr_u (local.get $x) (i32.const 24)))
    (i32.store8 offset=1 (local.get $p) (i32.shr_u (local.get $x) (i32.const 16)))
    (i32.store8 offset=2 (local.get $p) (i32.shr_u (local.get $x) (i32.const 8)))
    (i32.store8 offset=3 (local.get $p) (local.get $x))))
