;; A part of a store is cut from its value.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x i64) (result i32)
    (i64.store (local.get $p) (local.get $x))
    (i32.load16_s offset=3 (local.get $p))))
