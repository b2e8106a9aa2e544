;; The first store must happen even if the second traps, so they stay two.
;; emits: vextracti128 [
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (local $a v128)
    (local.set $a (i32x4.max_s (i32x4.shr_s (i32x4.mul (i32x4.abs (i32x4.sub (v128.load offset=16 (local.get $p)) (v128.load offset=48 (local.get $p))))
      (v128.load offset=80 (local.get $p))) (i32.const 3)) (v128.load offset=112 (local.get $p))))
    (v128.store (local.get $q) (i32x4.max_s (i32x4.shr_s (i32x4.mul (i32x4.abs (i32x4.sub (v128.load (local.get $p)) (v128.load offset=32 (local.get $p))))
      (v128.load offset=64 (local.get $p))) (i32.const 3)) (v128.load offset=96 (local.get $p))))
    (v128.store offset=16 (local.get $q) (local.get $a))))
