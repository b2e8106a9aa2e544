;; A jump table clamps its index without a branch, also in a threaded loop.
;; with: aarch64
;; module: mask-jump-table.wat
;; emits: csel
