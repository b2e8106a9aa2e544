(module
  (import "env" "act" (func $act (param i32)))
  (import "env" "refusal" (tag $refusal (param i32)))
  (tag $failure (export "failure") (param i32 f64))
  (func (export "fail") (param i32) (throw $failure (local.get 0) (f64.const 0.5)))
  (func (export "unguarded") (param i32) (call $act (local.get 0)))
  ;; 0 without an exception, a refusal's value, or -1 for any other exception.
  (func (export "guarded") (param i32) (result i32)
    (block $other
      (return
        (block $refused (result i32)
          (try_table (catch $refusal $refused) (catch_all $other) (call $act (local.get 0)))
          (i32.const 0))))
    (i32.const -1)))
