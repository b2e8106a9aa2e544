;; Only the first load shows that `$x` is small, and that load may yet sink below the look-up.
(module
  (memory 1 1)
  (func (export "f") (param $x i32) (result i32 v128)
    (i32.load8_u (local.get $x))
    (f32x4.splat (f32.load (i32.shl (local.get $x) (i32.const 2))))))
