;; A division has its registers, so the value in rdx gets out of the way.
;; emits: div
(module
  (func (export "f") (param i64 i64 i64) (result i64)
    (i64.add (i64.div_u (local.get 0) (local.get 1)) (local.get 2))))
