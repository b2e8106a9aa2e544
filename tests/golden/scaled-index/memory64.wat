;; A 64-bit index, whose check `merge-checks` has proved.
(module
  (memory i64 1)
  (func (export "f") (param $x i64) (result i32)
    (i32.load (i64.add (i64.shr_u (i64.shl (local.get $x) (i64.const 48)) (i64.const 46)) (i64.const 1024)))))
