;; A dot product of bytes is one instruction.
;; module: ../simd-fuse/sdot.wat
;; with: aarch64
;; emits: sdot
;; lacks: smull
