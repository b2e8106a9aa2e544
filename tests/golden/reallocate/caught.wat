;; What a handler needs is in the frame at the call.
(module
  (import "host" "may-throw" (func $may_throw (param i32) (result i32)))
  (func (export "f") (param $x i32) (param $y i32) (result i32)
    (block $caught
      (try_table (catch_all $caught)
        (return (i32.add (call $may_throw (local.get $x)) (local.get $x)))))
    (local.get $y)))
