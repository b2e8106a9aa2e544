;; A 64-bit index past the reservation becomes the start of the guard.
;; with: masked aarch64
;; module: mask-memory64.wat
;; emits: csel
