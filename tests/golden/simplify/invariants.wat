;; The product and the wide constant leave the loop. The load and the division may trap, and stay.
(module (memory 1)
  (func (export "f") (param $p i32) (param $x i64) (param $n i32) (result i64) (local $sum i64)
    (loop $next
      (if (i32.and (local.get $n) (i32.const 1)) (then
        (local.set $sum (i64.xor (i64.const 0x123456789) (i64.add (local.get $sum)
          (i64.div_u (i64.load (local.get $p)) (i64.mul (local.get $x) (local.get $x))))))))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
