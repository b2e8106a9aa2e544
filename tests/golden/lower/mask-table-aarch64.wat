;; The index into a table that may change goes through a conditional move.
;; with: masked aarch64
;; module: mask-table.wat
;; emits: csel
