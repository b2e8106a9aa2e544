;; The shifts are needed anyway.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (local.set $x (i32.shr_u (i32.shl (local.get $x) (i32.const 24)) (i32.const 22)))
    (i32.add (local.get $x) (i32.load (local.get $x)))))
