;; Each read follows a write.
;; with: -inline
(module (memory 1)
  (func $g (param $a i32) (param $b i32) (result i32)
    (local.set $a (i32.load (local.get $b))) (block (result i32) (local.get $a)))
  (func (export "f") (param i32 i32) (result i32) (call $g (local.get 0) (local.get 1))))
