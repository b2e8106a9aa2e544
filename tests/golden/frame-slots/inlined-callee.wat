;; An address that only an inlined callee sees does not escape.
(module
  (memory 1)
  (global $__stack_pointer (export "sp") (mut i32) (i32.const 4096))
  (func $put (param i32 i32) (i32.store (local.get 0) (local.get 1)))
  (func (export "f") (param $x i32) (result i32) (local $frame i32)
    (local.set $frame (i32.sub (global.get $__stack_pointer) (i32.const 32)))
    (call $put (i32.add (local.get $frame) (i32.const 8)) (local.get $x))
    (i32.load offset=8 (local.get $frame))))
