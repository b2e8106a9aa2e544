;; The top byte gives its sign.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32.shl (i32.load8_s offset=3 (local.get $p)) (i32.const 8))
    (i32.load8_u offset=4 (local.get $p)) (i32.or)))
