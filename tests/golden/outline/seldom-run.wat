;; A loop that the profile shows to be cold moves.
;; with: eager
;; counts: {"76":5,"77":5,"78":5,"79":5,"80":5,"81":5,"82":5,"83":5,"84":5,"85":5,"86":5,"87":5,"88":5,"89":5}
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (loop
      (local.set $x (i32.mul (local.get $x) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
