;; Accesses that cross slots split and reassemble them.
(module
  (memory 1)
  (global $__stack_pointer (export "sp") (mut i32) (i32.const 4096))
  (func (export "f") (param $x i32) (param $y i64) (result i32) (local $frame i32)
    (local.set $frame (i32.sub (global.get $__stack_pointer) (i32.const 32)))
    (i64.store (local.get $frame) (local.get $y))
    (if (local.get $x) (then (i32.store16 offset=4 (local.get $frame) (local.get $x))))
    (i32.load offset=2 (local.get $frame))))
