;; A call's edge to a handler outside the loop is an exit that carries the exception.
;; with: eager
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (block $caught
      (try_table (catch_all $caught)
        (loop
          (call $other)
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
      (return (local.get $x)))
    (local.get $n)))
