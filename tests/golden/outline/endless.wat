;; A loop without an exit becomes a call that never returns.
;; with: eager
(module (import "m" "other" (func $other))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (loop (call $other) (br 0))
    (unreachable)))
