;; Four floats are rounded by one instruction, and its stand-in is gone.
;; module: ../half-gather/rounding-vector.wat
;; emits: vcvtps2ph
;; lacks: vroundps
