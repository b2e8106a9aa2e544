;; A copy and a doubling are one `lea`.
;; emits: lea
(module
  (func (export "f") (param $x i32) (result i32)
    (i32.sub (i32.shl (local.get $x) (i32.const 1)) (i32.popcnt (local.get $x)))))
