;; A loaded index is extended by its load, sign and all.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load (i32.add (i32.shl (i32.load8_s (local.get $x)) (i32.const 2)) (i32.const 1024)))))
