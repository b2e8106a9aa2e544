;; Another function sets it.
(module
  (global $g (mut i32) (i32.const 1024))
  (func (export "set") (global.set $g (i32.const 0)))
  (func (export "f") (result i32) (global.get $g)))
