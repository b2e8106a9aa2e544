;; The mask also does the work of the one that a byte shift needs.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (result v128)
    (v128.and (i8x16.shl (local.get $a) (i32.const 2)) (i8x16.splat (i32.const 51)))))
