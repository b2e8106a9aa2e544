;; The guard also stands for the bounds checks.
;; with: explicit interruptible
;; module: stores.wat
;; emits: vpavgb ymm
