;; The runtime's code for exceptions comes with a store's first tag.

(module $tagless
  (table (export "table") 1 funcref)
  (func (export "null") (throw_ref (ref.null exn)))
  (func (export "pass-on")
    (block $caught (result exnref)
      (try_table (catch_all_ref $caught) (call_indirect (i32.const 0)))
      (return))
    (throw_ref)))
(register "tagless" $tagless)
(assert_trap (invoke "null") "null exception reference")

(module
  (import "tagless" "table" (table 1 funcref))
  (import "tagless" "pass-on" (func $pass-on))
  (tag $tag (param i32))
  (func $throw (throw $tag (i32.const 7)))
  (elem (i32.const 0) $throw)
  (func (export "catch") (result i32)
    (block $caught (result i32)
      (try_table (catch $tag $caught) (call $pass-on))
      (i32.const 0))))
(assert_return (invoke "catch") (i32.const 7))
(assert_exception (invoke $tagless "pass-on"))
(assert_trap (invoke $tagless "null") "null exception reference")
