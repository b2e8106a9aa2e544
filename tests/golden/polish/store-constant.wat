;; A constant that is made only to be stored is stored directly.
;; emits: ], 0xc8
(module (memory 1)
  (func (export "f") (param $p i32)
    (i32.store8 (local.get $p) (i32.const 200))))
