;; A shift right brings in bits that a byte lane does not have.
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (param $k f64) (result i32) (local $sum i32)
    (loop $next
      (i32.store8 (local.get $p) (i32.shr_u (i32.add (i32.load8_u (local.get $p)) (i32.load8_u (local.get $q))) (i32.const 1)))
      (local.set $p (i32.add (local.get $p) (i32.const 1)))
      (local.set $q (i32.add (local.get $q) (i32.const 1)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
