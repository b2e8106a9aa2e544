;; A comparison on the way bounds the index.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (if (i32.gt_u (local.get $x) (i32.const 99)) (then (return (i32.const 0))))
    (i32.load (i32.add (i32.shl (local.get $x) (i32.const 2)) (i32.const 1024)))))
