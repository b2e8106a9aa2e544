;; The call may grow the memory, so the load may be inside after it.
;; with: explicit
(module (import "m" "g" (func $g)) (memory 1)
  (func (export "f") (param $p i32) (result i32)
    (i32.load (local.get $p)) (call $g) (i32.load offset=8 (local.get $p)) (i32.add)))
