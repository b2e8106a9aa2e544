;; The argument goes, and its load, which may trap, stays.
;; with: -inline
(module (memory 1)
  (func $g (param $a i32) (param $b i32) (result i32)
    (local.get $b))
  (func (export "f") (param i32 i32) (result i32) (call $g (i32.load (local.get 0)) (local.get 1))))
