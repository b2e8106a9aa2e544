;; Moving this loop would only move the problem.
;; with: eager -simplify
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (loop
      (local.set $x (i32.mul (local.get $x) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
