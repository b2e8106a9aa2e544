;; A last result names the exit, and a value that an exit lacks is zero there.
;; with: eager
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (block $a
      (block $b
        (loop
          (br_if $a (i32.eqz (local.get $x)))
          (local.set $x (i32.mul (local.get $x) (local.get $n)))
          (br_if $b (i32.lt_s (local.get $x) (local.get $n)))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (return (local.get $n)))
      (return (local.get $x)))
    (i32.const 9)))
