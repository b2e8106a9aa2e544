;; The part numbers its regions anew, and each access keeps its own.
;; with: eager
(module (import "m" "other" (func $other)) (memory 1) (global $g (export "g") (mut i32) (i32.const 0))
  (func (export "f") (param $n i32) (param $x i32) (result i32)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (call $other) (call $other) (call $other) (call $other)
    (global.set $g (local.get $x))
    (loop
      (i32.store (local.get $n) (local.get $x))
      (global.set $g (local.get $n))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
