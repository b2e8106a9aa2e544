;; 10,000 exceptions, each thrown through four frames and caught.
(module
  (tag $error (param i32))
  (global $seed (mut i32) (i32.const 0))
  (global $sum (mut i32) (i32.const 0))
  (func (export "prepare") (param i32) (global.set $seed (local.get 0)))
  (func (export "checksum") (result i64)
    (i64.extend_i32_u (global.get $sum)))

  (func $descend (param $depth i32) (param $value i32) (result i32)
    (if (i32.eqz (local.get $depth)) (then (throw $error (local.get $value))))
    (i32.add
      (call $descend (i32.sub (local.get $depth) (i32.const 1)) (local.get $value))
      (i32.const 1)))

  (func (export "run") (local $i i32) (local $sum i32)
    (local.set $sum (global.get $seed))
    (loop $next
      (block $caught (result i32)
        (try_table (result i32) (catch $error $caught)
          (call $descend (i32.const 3) (local.get $i))))
      (local.set $sum (i32.add (local.get $sum)))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $i) (i32.const 10000))))
    (global.set $sum (local.get $sum))))
