;; Once `merge-checks` has proved the check, nothing else needs the sum.
;; with: explicit
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load (i32.add (i32.shr_u (i32.shl (local.get $x) (i32.const 24)) (i32.const 22)) (i32.const 1024)))))
