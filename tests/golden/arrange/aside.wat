;; A call that rejoins the other way is guessed to be rare, and moves behind the return.
(module (import "host" "grow" (func $grow)) (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (if (i32.gt_u (i32.load (local.get $p)) (i32.const 100)) (then (call $grow)))
    (i32.load offset=4 (local.get $p))))
