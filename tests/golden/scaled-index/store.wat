;; Stores have address modes too.
(module
  (memory 1)
  (func (export "f") (param $x i32)
    (i32.store (i32.add (i32.or (i32.shl (i32.and (local.get $x) (i32.const 255)) (i32.const 3)) (i32.const 4)) (i32.const 1024)) (local.get $x))))
