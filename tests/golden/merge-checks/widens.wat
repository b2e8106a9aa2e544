;; Three loads from one pointer share the widest check.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.add (i32.load (local.get $p)) (i32.add (i32.load offset=8 (local.get $p)) (i32.load offset=4 (local.get $p))))))
