;; A load that widens to 64 bits needs no prefix for that.
;; emits: movzx eax, byte
(module (memory 1)
  (func (export "f") (param $p i32) (result i64)
    (i64.load8_u (local.get $p))))
