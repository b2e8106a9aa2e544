;; In a memory that may reach 4 GiB, a failed joint check leads to the original ones.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.add (i32.load (local.get $p)) (i32.load (i32.add (local.get $p) (i32.const 4))))))
