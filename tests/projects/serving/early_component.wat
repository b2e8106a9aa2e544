(component
  (core module $m
    (global $order (mut i32) (i32.const 0))
    (func $note (param i32)
      (global.set $order (i32.add (i32.mul (global.get $order) (i32.const 10)) (local.get 0))))
    (func $start (call $note (i32.const 1)))
    (start $start)
    (func (export "init") (call $note (i32.const 2)))
    (func (export "finish") (call $note (i32.const 3)))
    (func (export "order") (result i32) (global.get $order)))
  (core instance $m (instantiate $m))
  (func (export "warm-up") (canon lift (core func $m "init") (post-return (core func $m "finish"))))
  (func (export "order") (result u32) (canon lift (core func $m "order"))))
