;; A store would extend this constant by its sign.
;; lacks: ], 0x
(module (memory 1)
  (func (export "f") (param $p i32)
    (i64.store (local.get $p) (i64.const 0x80000000))))
