;; The check of an index that cannot be large goes.
;; with: aarch64 -merge-checks
(module
  (memory i64 6 65536)
  (func (export "f") (param $p i64) (param $q i64) (result v128) (local $scale f32) (local $v v128)
    (local.set $scale
      (f32.load (i64.add (i64.shl (i64.load16_u (local.get $p)) (i64.const 2)) (i64.const 4096))))
    (local.set $v (f32x4.sqrt (v128.load offset=16 (local.get $p))))
    (f32x4.mul (local.get $v) (f32x4.splat (local.get $scale)))))
