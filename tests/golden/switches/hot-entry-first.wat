;; The entry that a profile has seen most is tested first.
;; counts: {"48":100,"52":90,"50":10}
(module (memory 1)
  (func (export "f") (param $i i32) (param $p i32) (result i32)
    (block (block (block (block 
      (br_table 0 1 2 3 (local.get $i)))
      (return (i32.clz (local.get $p))))
      (return (i32.ctz (local.get $p))))
      (return (i32.popcnt (local.get $p))))
    unreachable))
