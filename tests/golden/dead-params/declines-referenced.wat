;; So does a call through a reference.
;; with: -inline
(module (memory 1) (elem declare func $g) (func (export "r") (result funcref) (ref.func $g))
  (func $g (param $a i32) (param $b i32) (result i32)
    (local.get $b))
  (func (export "f") (param i32 i32) (result i32) (call $g (local.get 0) (local.get 1))))
