;; Loads widen as they read.
;; module: ../simd-fuse/widening-loads.wat
;; emits: vpmovsx
;; emits: [r15+
;; lacks: vmovdqu
