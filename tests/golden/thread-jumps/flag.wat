;; The edge that passes 1 goes straight to the second call, and the sum is joined again.
(module (import "host" "g" (func $g (param i32)))
  (func (export "f") (param $x i32) (param $y i32) (result i32) (local $flag i32)
    (local.set $flag (local.get $y))
    (if (local.get $x) (then (call $g (i32.const 1)) (local.set $flag (i32.const 1))))
    (local.set $y (i32.add (local.get $y) (local.get $flag)))
    (if (local.get $flag) (then (call $g (i32.const 2))))
    (local.get $y)))
