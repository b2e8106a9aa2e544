;; Both edges have just decided the second test.
(module (import "host" "g" (func $g (param i32)))
  (func (export "f") (param $x i32) (param $y i32) (result i32) (local $flag i32)
    (if (i32.eq (local.get $x) (i32.const 3)) (then (call $g (i32.const 1))))
    (if (i32.ne (local.get $x) (i32.const 3)) (then (call $g (i32.const 2))))
    (local.get $y)))
