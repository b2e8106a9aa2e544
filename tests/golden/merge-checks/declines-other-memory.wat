;; Each memory has its own length.
;; with: explicit
(module (memory 1) (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.add (i32.load offset=8 (local.get $p)) (i32.load 1 (local.get $p)))))
