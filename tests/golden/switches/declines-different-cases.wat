;; Five cases that do different things need five tests.
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block (block (block 
      (br_table 0 1 2 3 4 5 (local.get $i)))
      (return (i32.clz (local.get $p))))
      (return (i32.ctz (local.get $p))))
      (return (i32.popcnt (local.get $p))))
      (return (i32.eqz (local.get $p))))
      (return (i32.extend8_s (local.get $p))))
    unreachable))
