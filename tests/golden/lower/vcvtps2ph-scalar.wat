;; So is a single float.
;; module: ../half-gather/rounding.wat
;; emits: vcvtps2ph
;; lacks: vroundps
