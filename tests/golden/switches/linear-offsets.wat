;; The offset of the one load is computed from the index.
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block (block (block 
      (br_table 0 1 2 3 4 5 (local.get $i)))
      (return (i32.load offset=8 (local.get $p))))
      (return (i32.load offset=24 (local.get $p))))
      (return (i32.load offset=40 (local.get $p))))
      (return (i32.load offset=56 (local.get $p))))
      (return (i32.load offset=72 (local.get $p))))
    unreachable))
