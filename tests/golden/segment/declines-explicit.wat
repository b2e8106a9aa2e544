;; Checks need the sum.
;; with: explicit
;; module: scaled-sum.wat
