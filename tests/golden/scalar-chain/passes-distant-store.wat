;; The look-up can neither trap nor overlap this store. The load of the half may trap, so it stays.
(module
  (memory 6)
  (func (export "f") (param $p i32) (param $q i32) (result v128) (local $scale f32) (local $v v128)
    (local.set $scale
      (f32.load (i32.add (i32.shl (i32.load16_u (local.get $p)) (i32.const 2)) (i32.const 4096))))
    (i32.store (i32.const 16) (i32.const 1))
    (local.set $v (v128.load (local.get $q)))
    (f32x4.mul (local.get $v) (f32x4.splat (local.get $scale)))))
