;; One comparison with the reservation, at the lowest index, serves nearby 64-bit indices.
(module (memory i64 1)
  (func (export "f") (param $p i64) (param $n i32)
    (i32.store (i64.add (local.get $p) (i64.const 64)) (i32.add (i32.load (i64.add (local.get $p) (i64.const 8))) (i32.load (i64.add (local.get $p) (i64.const 4)))))))
