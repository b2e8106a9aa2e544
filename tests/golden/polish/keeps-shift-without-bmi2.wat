;; Plain x86-64 has no `rorx`.
;; module: rorx.wat
;; with: baseline
;; lacks: rorx
