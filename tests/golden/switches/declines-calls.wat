;; A backtrace must tell the calls apart.
(module (import "host" "g" (func $g (param i32) (result i32)))
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block (block (block 
      (br_table 0 1 2 3 4 5 (local.get $i)))
      (return (call $g (i32.const 0))))
      (return (call $g (i32.const 1))))
      (return (call $g (i32.const 2))))
      (return (call $g (i32.const 3))))
      (return (call $g (i32.const 4))))
    unreachable))
