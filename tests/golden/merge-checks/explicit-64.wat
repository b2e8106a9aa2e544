;; 64-bit checks merge into one whose extent is taken from the length.
;; with: explicit
(module (memory i64 1)
  (func (export "f") (param $p i64) (param $n i32) (result i32)
    (i32.add (i32.load (i64.add (local.get $p) (i64.const 4))) (i32.load (i64.add (local.get $p) (i64.const 8))))))
