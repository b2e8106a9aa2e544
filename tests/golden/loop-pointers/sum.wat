;; The additions become displacements, and the body is unrolled.
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (param $k f64) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (local.get $sum) (i32.mul (i32.load (i32.add (local.get $p) (i32.const 8))) (i32.load (i32.add (local.get $q) (i32.const 8))))))
      (local.set $p (i32.add (local.get $p) (i32.const 4)))
      (local.set $q (i32.add (local.get $q) (i32.const 4)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
