;; The factor comes from the previous iteration.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result v128) (local $scale f32) (local $v v128)
    (loop $next
      (local.set $v (f32x4.add (local.get $v) (f32x4.splat (local.get $scale))))
      (local.set $scale (f32.load (i32.add (i32.shl (i32.load16_u (local.get $p)) (i32.const 2)) (i32.const 4096))))
      (br_if $next (local.tee $p (i32.sub (local.get $p) (i32.const 2)))))
    (local.get $v)))
