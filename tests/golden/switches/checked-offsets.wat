;; The extent of the bounds check is computed too.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block (block 
      (br_table 0 1 2 3 4 (local.get $i)))
      (return (i32.load offset=0 (local.get $p))))
      (return (i32.load offset=4 (local.get $p))))
      (return (i32.load offset=8 (local.get $p))))
      (return (i32.load offset=12 (local.get $p))))
    unreachable))
