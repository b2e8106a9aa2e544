;; A lane of a stored vector is extracted.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x v128) (result f32)
    (v128.store (local.get $p) (local.get $x))
    (f32.load offset=8 (local.get $p))))
