;; The shift may lose bits.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load (i32.shl (local.get $x) (i32.const 2)))))
