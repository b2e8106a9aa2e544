;; No vector takes the value.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result f32)
    (f32.mul (f32.load (i32.add (i32.shl (i32.load16_u (local.get $p)) (i32.const 2)) (i32.const 4096)))
        (f32.load (i32.add (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2)) (i32.const 4096))))))
