;; The load may read what the first stores wrote.
(module
  (memory 6)
  (func (export "f") (param $p i32) (param $q i32)
    (f32.store offset=0 (local.get $q) (f32.load offset=65536 (i32.shl (i32.load16_u offset=0 (local.get $p)) (i32.const 2))))
    (f32.store offset=4 (local.get $q) (f32.load offset=65536 (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2))))
    (drop (i32.load (i32.const 0)))
    (f32.store offset=8 (local.get $q) (f32.load offset=65536 (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2))))
    (f32.store offset=12 (local.get $q) (f32.load offset=65536 (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2))))))
