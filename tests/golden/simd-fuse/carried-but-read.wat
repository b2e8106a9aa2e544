;; The loop reads its running sum, which therefore stays a scalar.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result i32) (local $v v128) (local $sum i32)
    (loop $next
      (local.set $v (v128.load (local.get $p)))
      (local.set $sum (i32.add (local.get $sum) (i32.mul (i32.load8_u offset=16 (local.get $p))
        (i32.add (i32.add (i32x4.extract_lane 0 (local.get $v)) (i32x4.extract_lane 1 (local.get $v)))
          (i32.add (i32x4.extract_lane 2 (local.get $v)) (i32x4.extract_lane 3 (local.get $v)))))))
      (i32.store (local.get $p) (local.get $sum))
      (br_if $next (local.tee $p (i32.sub (local.get $p) (i32.const 32)))))
    (local.get $sum)))
