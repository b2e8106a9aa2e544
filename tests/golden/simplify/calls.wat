;; Neither the sum nor the load is shared across the call.
(module (import "host" "other" (func $other (param i32))) (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (call $other (i32.load (i32.add (local.get $p) (i32.const 4))))
    (i32.load (i32.add (i32.add (local.get $p) (i32.const 4)) (i32.const 0)))))
