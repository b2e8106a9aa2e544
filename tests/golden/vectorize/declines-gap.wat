;; The stores leave every other element alone.
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (param $k f64) (result i32) (local $sum i32)
    (loop $next
      (f64.store (local.get $p) (f64.load (local.get $q)))
      (local.set $p (i32.add (local.get $p) (i32.const 16)))
      (local.set $q (i32.add (local.get $q) (i32.const 16)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
