;; In a memory of at most 2 GiB, one more than a valid index cannot wrap.
(module
  (memory 1 32768)
  (func (export "f") (param $p i32) (result i32)
    (i32.load8_u (local.get $p))
    (i32.shl (i32.load8_u (i32.add (local.get $p) (i32.const 1))) (i32.const 8)) (i32.or)))
