;; Only the cases that are alike are merged.
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block (block (block 
      (br_table 0 1 2 3 4 5 (local.get $i)))
      (return (i32.clz (local.get $p))))
      (return (i32.mul (local.get $p) (i32.const 9))))
      (return (i32.mul (local.get $p) (i32.const 7))))
      (return (i32.mul (local.get $p) (i32.const 5))))
      (return (i32.mul (local.get $p) (i32.const 3))))
    unreachable))
