;; As Go writes it: each load cuts its address from 64 bits, and masks keep the number narrow.
(module
  (memory 1)
  (func (export "f") (param $p i64) (result i64)
    (i64.shl (i64.load8_u (i32.wrap_i64 (local.get $p))) (i64.const 8))
    (i64.and (i64.const 0xffff))
    (i64.or (i64.load8_u offset=1 (i32.wrap_i64 (local.get $p))))))
