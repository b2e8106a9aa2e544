;; With leave, a product and a difference are rounded once.
;; with: fast-math
;; emits: fma
(module 
  (func (export "f") (param $x f32) (param $y f32) (param $z f32) (result f32)
    (f32.sub (local.get $z) (f32.mul (local.get $x) (local.get $y)))))
