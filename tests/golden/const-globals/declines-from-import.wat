;; Its value is known only at instantiation.
(module
  (import "env" "base" (global $base i32))
  (global $g i32 (global.get $base))
  (func (export "f") (result i32) (global.get $g)))
