;; Scattered entries with one target are the bits of a mask.
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block 
      (br_table 1 0 1 0 0 1 1 0 1 1 0 1 (local.get $i)))
      (return (i32.clz (local.get $p))))
    unreachable))
