;; The slot of a `throw` stays in the parent, and the block that throws moves along.
;; with: eager
(module (import "m" "other" (func $other)) (tag $t (param i32))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (loop
      (if (i32.eqz (local.get $x)) (then (throw $t (local.get $n))))
      (local.set $x (i32.mul (local.get $x) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
