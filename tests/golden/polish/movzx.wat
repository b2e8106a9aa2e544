;; A copy and a mask of one byte are one `movzx`.
;; emits: movzx
(module
  (func (export "f") (param $x i32) (result i32)
    (i32.sub (i32.and (local.get $x) (i32.const 255)) (local.get $x))))
