;; Another, with the mask shifted too.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load offset=1024 (i32.and (i32.shl (local.get $x) (i32.const 2)) (i32.const 1020)))))
