;; The outer loop is most of the function, so the inner one moves.
;; with: eager
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (loop $outer
      (call $other) (call $other) (call $other) (call $other)
      (call $other) (call $other) (call $other) (call $other)
      (loop
        (local.set $x (i32.mul (local.get $x) (local.get $n)))
        (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (br_if $outer (local.get $x)))
    (local.get $x)))
