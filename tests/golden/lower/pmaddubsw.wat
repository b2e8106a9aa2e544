;; A dot product of nibbles and bytes widens neither.
;; module: ../simd-fuse/nibble-dot.wat
;; emits: vpmaddubsw
;; lacks: vpmovsxbw
