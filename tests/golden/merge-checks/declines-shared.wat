;; Another thread may grow a shared memory between the two checks.
;; with: explicit
(module (memory 1 2 shared)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.add (i32.load (local.get $p)) (i32.load offset=8 (local.get $p)))))
