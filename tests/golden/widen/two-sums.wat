;; Two sums share one register, and neighbouring loads are one.
;; emits: vaddps ymm
;; emits: vzeroupper
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (result v128) (local $a v128) (local $b v128)
    (loop $next
      (local.set $a (f32x4.add (local.get $a)
        (f32x4.mul (v128.load (local.get $p)) (v128.load (local.get $q)))))
      (local.set $b (f32x4.add (local.get $b)
        (f32x4.mul (v128.load offset=16 (local.get $p)) (v128.load offset=16 (local.get $q)))))
      (local.set $p (i32.add (local.get $p) (i32.const 32)))
      (local.set $q (i32.add (local.get $q) (i32.const 32)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (f32x4.sub (local.get $a) (local.get $b))))
