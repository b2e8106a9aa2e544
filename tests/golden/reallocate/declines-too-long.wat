;; More than 100,000 instructions, since each saturating conversion takes over a dozen.
;; falls back: reallocate-too-long
(module (memory 1)
  (func (export "f") (param $p i32)
    (i64.store (local.get $p) (i64.trunc_sat_f64_u (f64.load offset=# (local.get $p)))) ;; times: 8000
  ))
