;; The producer is the evidence. The stack pointer is still written.
(module
  (memory 1)
  (global $sp (mut i32) (i32.const 4096))
  (@producers (processed-by "clang" "19"))
  (func (export "f") (param $x i32) (result i32) (local $frame i32)
    (local.set $frame (i32.sub (global.get $sp) (i32.const 32)))
    (global.set $sp (local.get $frame))
    (i32.store offset=8 (local.get $frame) (local.get $x))
    (i32.store offset=12 (local.get $frame) (i32.const 7))
    (i32.load offset=8 (local.get $frame))
    (global.set $sp (i32.add (local.get $frame) (i32.const 32)))))
