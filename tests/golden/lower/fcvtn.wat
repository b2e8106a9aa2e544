;; Four floats are rounded by one instruction, and its stand-in is gone.
;; module: ../half-gather/rounding-vector.wat
;; with: aarch64
;; emits: fcvtn v
;; emits: .4h
;; lacks: .2d
