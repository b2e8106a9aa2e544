;; `x * x + 77` is computed again from `x`, which the loop needs anyway.
;; with: eager
(module (import "m" "other" (func $other)) (memory 1)
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (loop
      (i32.store (i32.add (i32.mul (local.get $x) (local.get $x)) (i32.const 77)) (i32.xor (local.get $n) (local.get $x)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $n)))
