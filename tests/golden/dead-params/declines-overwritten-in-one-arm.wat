;; The other arm sees the argument.
;; with: -inline
(module (memory 1)
  (func $g (param $a i32) (param $b i32) (result i32)
    (if (result i32) (local.get $b) (then (local.tee $a (i32.const 1))) (else (local.get $a))))
  (func (export "f") (param i32 i32) (result i32) (call $g (local.get 0) (local.get 1))))
