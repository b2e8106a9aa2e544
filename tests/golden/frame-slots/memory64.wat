;; A 64-bit stack pointer.
(module
  (memory i64 1)
  (global $__stack_pointer (export "sp") (mut i64) (i64.const 4096))
  (func (export "f") (param $x i32) (result i32) (local $frame i64)
    (local.set $frame (i64.sub (global.get $__stack_pointer) (i64.const 32)))
    (i32.store offset=8 (local.get $frame) (local.get $x))
    (i32.store offset=12 (local.get $frame) (i32.const 7))
    (i32.load offset=8 (local.get $frame))))
