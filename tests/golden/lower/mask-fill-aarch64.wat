;; A fill that is out of bounds gets the length 0.
;; with: masked aarch64
;; module: mask-fill.wat
;; emits: csel
