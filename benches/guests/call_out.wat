;; A million calls to the host.
(module
  (import "host" "add" (func $add (param i32 i32) (result i32)))
  (global $seed (mut i32) (i32.const 0))
  (global $sum (mut i32) (i32.const 0))
  (func (export "prepare") (param i32) (global.set $seed (local.get 0)))
  (func (export "checksum") (result i64) (i64.extend_i32_u (global.get $sum)))
  (func (export "run") (local $i i32) (local $sum i32)
    (local.set $sum (global.get $seed))
    (loop $next
      (local.set $sum (call $add (local.get $sum) (local.get $i)))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $i) (i32.const 1000000))))
    (global.set $sum (local.get $sum))))
