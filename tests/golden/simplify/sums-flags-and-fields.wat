;; Constants add up, two comparisons are compared as they are, and a mask picks one packed field.
;; lacks: bxor
;; lacks: bor
(module
  (func (export "f") (param $x i32) (param $y i32) (result i32 i32 i32)
    (i32.add (i32.sub (local.get $x) (i32.const 3)) (i32.const 11))
    (i32.xor (i32.lt_s (local.get $x) (i32.const 0)) (i32.lt_s (local.get $y) (local.get $x)))
    (i32.and (i32.or (i32.shl (local.get $x) (i32.const 8)) (local.get $y)) (i32.const 255))))
