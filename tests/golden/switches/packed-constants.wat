;; Constants that follow no line come from the fields of one word.
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block (block (block 
      (br_table 0 1 2 3 4 5 (local.get $i)))
      (return (i32.const 7)))
      (return (i32.const -2)))
      (return (i32.const 30)))
      (return (i32.const 4)))
      (return (i32.const 11)))
    unreachable))
