;; Bytes are computed in their low bits, and the bounds checks go.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (param $k f64) (result i32) (local $sum i32)
    (loop $next
      (i32.store8 (local.get $p) (i32.xor (i32.load8_u (local.get $p)) (i32.const 90)))
      (local.set $p (i32.add (local.get $p) (i32.const 1)))
      (local.set $q (i32.add (local.get $q) (i32.const 1)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
