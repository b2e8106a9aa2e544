;; A load that is only compared with a register becomes the comparison's operand.
;; emits: cmp [r15
(module (memory 1)
  (func (export "f") (param $p i32) (param $x i32) (result i32)
    (if (i32.lt_u (i32.load (local.get $p)) (local.get $x)) (then (return (i32.const 7))))
    (local.get $p)))
