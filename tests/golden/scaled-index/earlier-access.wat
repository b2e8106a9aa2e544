;; An index that lay inside a memory of at most 2 GiB can grow without wrapping.
(module
  (memory 1 32768)
  (func (export "f") (param $x i32) (result i32)
    (i32.store (local.get $x) (local.get $x))
    (i32.load (i32.add (local.get $x) (i32.const 64)))))
