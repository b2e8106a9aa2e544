;; A value that its slot still holds is not stored again on the back edge.
;; with: -reallocate
(module
  (import "host" "call" (func $call (param i32)))
  (memory 1)
  (func (export "f") (param i32 i32 i32 i32 i32 i32) (result i32)
    (loop
      (call $call (i32.load (local.get 2)))
      (call $call (i32.popcnt (local.get 5)))
      (br_if 0 (local.get 1)))
    (i32.const 1)))
