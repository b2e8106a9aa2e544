;; The lanes of two vectors are added up by one reduction.
;; module: ../simd-fuse/horizontal.wat
;; with: aarch64
;; emits: addv
