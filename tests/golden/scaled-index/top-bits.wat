;; The mask goes when the field is at the top.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load offset=1024 (i32.and (i32.shr_u (local.get $x) (i32.const 22)) (i32.const 1020)))))
