;; Without `sdot`, bytes are multiplied as they widen.
;; module: ../simd-fuse/smull.wat
;; with: aarch64 baseline
;; emits: smull 
;; emits: smull2
;; lacks: sdot
