;; A branch may skip the write.
;; with: -inline
(module (memory 1)
  (func $g (param $a i32) (param $b i32) (result i32)
    (block (br_if 0 (local.get $b)) (local.set $a (i32.const 1))) (local.get $a))
  (func (export "f") (param i32 i32) (result i32) (call $g (local.get 0) (local.get 1))))
