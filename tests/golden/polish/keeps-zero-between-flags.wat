;; The flags are still needed, so the zero stays a `mov`.
;; emits: mov ecx, 0
;; lacks: xor
(module
  (func (export "f") (param $p i32) (param $x i32) (result i32)
    (select (local.get $x) (i32.const 0) (i32.lt_u (local.get $p) (local.get $x)))))
