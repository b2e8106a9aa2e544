;; A byte scaled into a table within the initial size needs no check.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.load offset=1024 (i32.shl (i32.and (local.get $n) (i32.const 255)) (i32.const 2)))))
