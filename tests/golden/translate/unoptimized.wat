;; Too many junctions for the optimiser.
;; falls back: unoptimized locals-in-frame
(module
  (func (export "f")
    (block) ;; times: 50001
  ))
