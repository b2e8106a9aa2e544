;; Going past the test would give the loop a second entry.
(module (import "host" "g" (func $g (param i32)))
  (func (export "f") (param $x i32) (param $y i32) (result i32) (local $flag i32)
    (loop $again
      (if (local.get $flag) (then (call $g (i32.const 1))))
      (br_if $again (local.tee $flag (local.tee $x (i32.shr_u (local.get $x) (i32.const 1))))))
    (local.get $y)))
