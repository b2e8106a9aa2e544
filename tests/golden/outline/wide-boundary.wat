;; The same inputs are worth passing to a larger loop.
;; with: eager
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (param $a i32) (param $b i32) (param $c i32) (param $d i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (loop
      (local.set $x (i32.rotl (local.get $x) (local.get $a)))
      (local.set $x (i32.add (local.get $x) (local.get $b)))
      (local.set $x (i32.rotl (local.get $x) (local.get $c)))
      (local.set $x (i32.add (local.get $x) (local.get $d)))
      (call $other) (call $other) (call $other) (call $other)
      (call $other) (call $other) (call $other) (call $other) (call $other)
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
