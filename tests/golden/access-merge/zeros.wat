;; Sixteen zeros are one vector.
(module
  (memory 1)
  (func (export "f") (param $p i32)
    (i64.store offset=8 (local.get $p) (i64.const 0))
    (i64.store (local.get $p) (i64.const 0))))
