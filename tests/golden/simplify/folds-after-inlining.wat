;; A constant argument decides the callee's branch and its arithmetic.
(module
  (func $scale (param $x i32) (param $by i32) (result i32)
    (if (i32.eqz (local.get $by)) (then (return (i32.const 0))))
    (i32.mul (local.get $x) (local.get $by)))
  (func (export "f") (param i32) (result i32) (call $scale (local.get 0) (i32.const 8))))
