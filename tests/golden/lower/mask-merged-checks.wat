;; Each access keeps its mask where `merge-checks` leaves one check for both.
;; with: masked explicit
;; emits: cmov
(module
  (memory 1 1)
  (func (export "f") (param i32) (result i32)
    (i32.add (i32.load (local.get 0)) (i32.load offset=8 (local.get 0)))))
