;; Only the first load shows that the index is small, and that load may move below the look-up.
(module
  (memory 1 1)
  (func (export "f") (param $i i32) (result v128)
    (f32x4.mul
      (v128.load (local.get $i))
      (f32x4.splat (f32.load (i32.add (i32.shl (local.get $i) (i32.const 2)) (i32.const 4096)))))))
