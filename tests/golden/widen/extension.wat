;; Both halves of a vector are extended at once.
;; emits: vpmovsxbw ymm
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (param $b v128) (local $a v128)
    (loop $next
      (local.set $a (v128.load (local.get $p)))
      (v128.store (local.get $q) (i16x8.mul (i16x8.extend_low_i8x16_s (local.get $a)) (local.get $b)))
      (v128.store offset=16 (local.get $q) (i16x8.mul (i16x8.extend_high_i8x16_s (local.get $a)) (local.get $b)))
      (local.set $p (i32.add (local.get $p) (i32.const 32)))
      (local.set $q (i32.add (local.get $q) (i32.const 32)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
