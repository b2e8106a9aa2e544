;; The host passes every argument.
;; with: -inline
(module (memory 1) (export "g" (func $g))
  (func $g (param $a i32) (param $b i32) (result i32)
    (local.get $b))
  (func (export "f") (param i32 i32) (result i32) (call $g (local.get 0) (local.get 1))))
