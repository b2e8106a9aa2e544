;; The store may change either byte, and must not happen if the first load traps.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (result i32)
    (i32.load8_u (local.get $p))
    (i32.store8 (local.get $q) (i32.const 0))
    (i32.shl (i32.load8_u offset=1 (local.get $p)) (i32.const 8)) (i32.or)))
