;; The callee may set the global.
(module (import "host" "g" (func $g (param i32)))
  (global $state (export "state") (mut i32) (i32.const 0))
  (func (export "f") (param $x i32) (param $y i32) (result i32) (local $flag i32)
    (if (global.get $state) (then (local.set $y (i32.add (local.get $y) (local.get $x)))))
    (call $g (i32.const 1))
    (if (global.get $state) (then (local.set $y (i32.add (local.get $y) (local.get $x)))))
    (local.get $y)))
