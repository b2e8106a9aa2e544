;; This mask would keep a bit that comes round.
;; lacks: rorx
(module
  (func (export "f") (param $x i32) (result i32)
    (i32.sub (i32.and (i32.shr_u (local.get $x) (i32.const 28)) (i32.const 21)) (local.get $x))))
