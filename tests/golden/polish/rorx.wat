;; A copy and a shift are one rotation, since the mask drops the bits that come round.
;; emits: rorx
(module
  (func (export "f") (param $x i32) (result i32)
    (i32.sub (i32.and (i32.shr_u (local.get $x) (i32.const 28)) (i32.const 5)) (local.get $x))))
