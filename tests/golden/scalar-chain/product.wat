;; Both look-ups fold their table into the address and move below the vector load.
(module
  (memory 6)
  (func (export "f") (param $p i32) (param $q i32) (result v128) (local $scale f32) (local $v v128)
    (local.set $scale
      (f32.mul (f32.load (i32.add (i32.shl (i32.load16_u (local.get $p)) (i32.const 2)) (i32.const 4096)))
        (f32.load (i32.add (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2)) (i32.const 4096)))))
    (local.set $v (f32x4.sqrt (v128.load offset=16 (local.get $p))))
    (f32x4.mul (local.get $v) (f32x4.splat (local.get $scale)))))
