;; A mutable global that nothing can set is its first value.
(module
  (global $g (mut i32) (i32.const 1024))
  (func (export "f") (result i32) (global.get $g)))
