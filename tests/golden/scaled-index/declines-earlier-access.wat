;; In a memory of 4 GiB an index near the end is valid, and the next wraps.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.store (local.get $x) (local.get $x))
    (i32.load (i32.add (local.get $x) (i32.const 64)))))
