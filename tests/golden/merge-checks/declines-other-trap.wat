;; The division's trap comes before the second load's.
;; with: explicit
(module (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (result i32)
    (i32.add (i32.div_u (i32.load (local.get $p)) (local.get $n)) (i32.load offset=8 (local.get $p)))))
