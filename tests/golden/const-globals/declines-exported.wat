;; The host can set an exported global.
(module
  (global $g (export "g") (mut i32) (i32.const 1024))
  (func (export "f") (result i32) (global.get $g)))
