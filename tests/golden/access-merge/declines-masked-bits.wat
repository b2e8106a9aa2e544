;; The mask takes only part of a byte.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32.shl (i32.load8_u offset=1 (local.get $p)) (i32.const 8))
    (i32.and (i32.const 0x7fff))
    (i32.or (i32.load8_u (local.get $p)))))
