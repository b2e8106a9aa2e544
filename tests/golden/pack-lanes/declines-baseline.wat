;; Plain x86-64 has no shuffle of bytes.
;; with: baseline
;; module: rounds.wat
