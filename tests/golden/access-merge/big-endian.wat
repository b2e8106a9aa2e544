;; So they are in the other order, and put together by sums.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32.shl (i32.load8_u (local.get $p)) (i32.const 24))
    (i32.shl (i32.load8_u offset=1 (local.get $p)) (i32.const 16)) (i32.add)
    (i32.shl (i32.load8_u offset=2 (local.get $p)) (i32.const 8)) (i32.add)
    (i32.load8_u offset=3 (local.get $p)) (i32.add)))
