;; Two iterations share a subtraction and a multiplication, but their squares are added one after the other.
;; emits: vmulps ymm
;; lacks: vaddps ymm
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (result v128) (local $a v128) (local $b v128)
    (loop $next
      (local.set $a (f32x4.add (local.get $a)
        (f32x4.mul (local.tee $b (f32x4.sub (v128.load (local.get $p)) (v128.load (local.get $q)))) (local.get $b))))
      (local.set $p (i32.add (local.get $p) (i32.const 16)))
      (local.set $q (i32.add (local.get $q) (i32.const 16)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $a)))
