;; Each constant goes to its entry.
(module (import "host" "g" (func $g (param i32)))
  (func (export "f") (param $x i32) (param $y i32) (result i32) (local $flag i32)
    (block (block (block
      (br_table 0 1 2 (if (result i32) (local.get $x) (then (call $g (i32.const 1)) (i32.const 1)) (else (i32.const 9)))))
      (call $g (i32.const 2)))
      (call $g (i32.const 3)))
    (local.get $y)))
