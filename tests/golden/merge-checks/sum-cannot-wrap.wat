;; In a memory that stays far below 4 GiB, `p + 4` cannot wrap once `p` is inside.
;; with: explicit
(module (memory 1 10)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.add (i32.load (local.get $p)) (i32.load (i32.add (local.get $p) (i32.const 4))))))
