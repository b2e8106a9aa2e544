;; A sum in 64 bits still wraps once it is cut to 32.
(module
  (memory 1)
  (func (export "f") (param $p i64) (result i32)
    (i32.shl (i32.load8_u (i32.wrap_i64 (i64.add (local.get $p) (i64.const 1)))) (i32.const 8))
    (i32.or (i32.load8_u (i32.wrap_i64 (local.get $p))))))
