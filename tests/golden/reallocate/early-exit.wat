;; The caller's registers are saved only on the path that calls.
(module
  (import "host" "slow" (func $slow (param i32) (result i32)))
  (memory 1)
  (func (export "f") (param $p i32) (param $x i32) (result i32)
    (if (i32.eqz (local.get $x)) (then (return (i32.load (local.get $p)))))
    (i32.store (local.get $p) (call $slow (local.get $x)))
    (i32.store offset=4 (local.get $p) (call $slow (local.get $x)))
    (local.get $x)))
