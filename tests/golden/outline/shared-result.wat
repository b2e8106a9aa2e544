;; Two edges to one block pass different values in one result.
;; with: eager
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (block $done (result i32)
      (loop
        (drop (br_if $done (local.get $n) (i32.eqz (local.get $x))))
        (local.set $x (i32.mul (local.get $x) (local.get $n)))
        (drop (br_if $done (local.get $x) (i32.lt_s (local.get $x) (local.get $n))))
        (br 0))
      (unreachable))))
