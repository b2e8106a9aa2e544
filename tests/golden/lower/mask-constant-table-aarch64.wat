;; The index into a constant table is masked before the type is read.
;; with: masked aarch64
;; module: mask-constant-table.wat
;; emits: csel
