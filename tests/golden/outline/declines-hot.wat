;; A loop that the profile shows to be hot stays.
;; with: eager
;; counts: {"76":5000,"77":5000,"78":5000,"79":5000,"80":5000,"81":5000,"82":5000,"83":5000,"84":5000,"85":5000,"86":5000,"87":5000,"88":5000,"89":5000}
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (loop
      (local.set $x (i32.mul (local.get $x) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
