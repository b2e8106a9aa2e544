;; After the atomic load, what another thread wrote must show.
(module
  (memory 1 1 shared)
  (func (export "f") (param $p i32) (param $x i32) (result i32 i32)
    (i32.store (local.get $p) (local.get $x))
    (i32.atomic.load (i32.const 0))
    (i32.load8_u offset=1 (local.get $p))))
