;; Two tables of different strides share one extension.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.add
      (i32.load offset=1024 (i32.shr_u (i32.shl (local.get $x) (i32.const 24)) (i32.const 22)))
      (i32.load16_u offset=4096 (i32.shr_u (i32.shl (local.get $x) (i32.const 24)) (i32.const 23))))))
