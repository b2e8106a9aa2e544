;; A scaled sum of two widened vectors is one multiplication.
;; module: ../simd-fuse/scaled-sum.wat
;; emits: vpmaddwd
;; lacks: vpmulld
