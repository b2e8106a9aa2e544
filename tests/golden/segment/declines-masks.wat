;; A mispredicted claim would leave another base in `gs`.
;; with: masked
;; module: scaled-sum.wat
