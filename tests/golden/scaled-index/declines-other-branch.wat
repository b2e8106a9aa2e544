;; The comparison bounds the index only on the other path.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (if (i32.lt_u (local.get $x) (i32.const 99)) (then (return (i32.const 0))))
    (i32.load (i32.shl (local.get $x) (i32.const 2)))))
