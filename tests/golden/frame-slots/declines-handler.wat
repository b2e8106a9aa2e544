;; After a throw, the stack pointer may be anywhere.
(module
  (import "host" "g" (func $g))
  (memory 1)
  (global $__stack_pointer (export "sp") (mut i32) (i32.const 4096))
  (func (export "f") (param $x i32) (result i32) (local $frame i32)
    (local.set $frame (i32.sub (global.get $__stack_pointer) (i32.const 32)))
    (global.set $__stack_pointer (local.get $frame))
    (i32.store offset=8 (local.get $frame) (local.get $x))
    (block $caught (try_table (catch_all $caught) (call $g)))
    (i32.load offset=8 (local.get $frame))
    (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 32)))))
