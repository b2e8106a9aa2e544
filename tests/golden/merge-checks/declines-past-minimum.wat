;; The last entry of the table ends one byte past the initial size.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.load offset=65278 (i32.and (local.get $n) (i32.const 255)))))
