;; Where even index 0 may be out of bounds, the whole address is masked.
;; with: masked explicit aarch64
;; module: mask-far-offset.wat
;; emits: csel
