;; An aligned half cannot tear, but an unaligned word can.
(module
  (memory 1 1 shared)
  (func (export "f") (param $p i32) (result i32)
    (i32.load16_u (local.get $p))
    (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 16)) (i32.or)))
