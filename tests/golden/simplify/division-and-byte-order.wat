;; Division by 10 is a multiplication, by -1 it may trap, and two bytes change places at once.
(module (memory 1)
  (func (export "f") (param $x i32) (result i32 i32 i32)
    (i32.div_u (local.get $x) (i32.const 10))
    (i32.div_s (local.get $x) (i32.const -1))
    (i32.and (i32.const 0xffff) (i32.or
      (i32.shl (local.tee $x (i32.load16_u (local.get $x))) (i32.const 8))
      (i32.shr_u (local.get $x) (i32.const 8))))))
