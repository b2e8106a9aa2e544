;; The first load traps before the division can.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (result i32)
    (i32.load8_u (local.get $p))
    (drop (i32.div_u (local.get $p) (local.get $q)))
    (i32.shl (i32.load8_u offset=1 (local.get $p)) (i32.const 8)) (i32.or)))
