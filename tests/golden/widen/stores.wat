;; Behind a test for overlap, the loads of four iterations come before their stores.
;; emits: vpavgb ymm
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32)
    (loop $next
      (v128.store (local.get $q) (i8x16.avgr_u (v128.load (local.get $p)) (v128.load (local.get $q))))
      (local.set $p (i32.add (local.get $p) (i32.const 16)))
      (local.set $q (i32.add (local.get $q) (i32.const 16)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
