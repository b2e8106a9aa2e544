;; An extension spelled as one.
(module
  (memory 2)
  (func (export "f") (param $x i32) (result i32)
    (i32.load (i32.add (i32.shl (i32.extend16_s (local.get $x)) (i32.const 1)) (i32.const 65536)))))
