(module
  (memory 1)
  (table funcref (elem $one $ten))
  (func $one (result i32) (i32.const 1))
  (func $ten (result i32) (i32.store (i32.const 0) (i32.const 1)) (i32.const 10))
  (func (export "count") (param $left i32) (result i32) (local $sum i32) (local $rare i32)
    (loop $next
      (local.set $rare (i32.eqz (i32.rem_u (local.get $left) (i32.const 1000))))
      (if (local.get $rare) (then (i32.store (i32.const 4) (call $ten))))
      (block $usual (block $seldom (br_table $usual $seldom (local.get $rare)))
        (i32.store (i32.const 8) (local.get $left)))
      (local.set $sum (i32.add (local.get $sum) (call_indirect (result i32) (local.get $rare))))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum)))
