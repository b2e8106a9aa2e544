;; Four halves are widened by one instruction, and its stand-in is gone.
;; module: ../half-gather/four-loads.wat
;; with: aarch64
;; emits: fcvtl v
;; emits: .4h
;; lacks: .2s
