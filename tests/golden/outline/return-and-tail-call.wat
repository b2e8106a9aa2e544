;; A return and a tail call inside the loop stay in the parent.
;; with: eager
(module (import "m" "other" (func $other)) (import "m" "last" (func $last (param i32) (result i32)))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (loop
      (if (i32.eqz (local.get $x)) (then (return (local.get $n))))
      (if (i32.eqz (local.get $n)) (then (return_call $last (local.get $x))))
      (local.set $x (i32.mul (local.get $x) (local.get $n)))
      (br 0))
    (unreachable)))
