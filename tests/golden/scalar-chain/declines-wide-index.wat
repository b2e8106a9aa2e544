;; The scaled index may wrap.
(module
  (memory 6)
  (func (export "f") (param $p i32) (param $q i32) (result v128) (local $scale f32) (local $v v128)
    (local.set $scale
      (f32.load (i32.add (i32.shl (i32.load (local.get $p)) (i32.const 2)) (i32.const 4096))))
    (local.set $v (f32x4.sqrt (v128.load offset=16 (local.get $p))))
    (f32x4.mul (local.get $v) (f32x4.splat (local.get $scale)))))
