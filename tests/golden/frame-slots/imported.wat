;; A stack pointer and a shared memory that are imported.
(module
  (import "env" "memory" (memory 1 1 shared))
  (import "env" "__stack_pointer" (global $sp (mut i32)))
  (func (export "f") (param $x i32) (result i32) (local $frame i32)
    (local.set $frame (i32.sub (global.get $sp) (i32.const 32)))
    (i32.store offset=8 (local.get $frame) (local.get $x))
    (i32.store offset=12 (local.get $frame) (i32.const 7))
    (i32.load offset=8 (local.get $frame))))
