;; Below a checked 64-bit index may lie the instance's context.
(module (memory i64 1)
  (func (export "f") (param $p i64) (param $n i32) (result i32)
    (i32.store (local.get $p) (local.get $n))
    (i32.load (i64.add (local.get $p) (i64.const -8)))))
