;; A slot that a loop changes becomes a parameter of its own type.
(module
  (memory 1)
  (global $__stack_pointer (export "sp") (mut i32) (i32.const 4096))
  (func (export "f") (param $x i32) (result f64) (local $frame i32)
    (local.set $frame (i32.sub (global.get $__stack_pointer) (i32.const 32)))
    (f64.store offset=8 (local.get $frame) (f64.const 1))
    (loop $again
      (f64.store offset=8 (local.get $frame) (f64.add (f64.load offset=8 (local.get $frame)) (f64.load offset=8 (local.get $frame))))
      (br_if $again (local.tee $x (i32.sub (local.get $x) (i32.const 1)))))
    (f64.load offset=8 (local.get $frame))))
