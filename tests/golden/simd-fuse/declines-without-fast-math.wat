;; A multiply-add rounds differently.
;; module: fast-math.wat
