;; Plain x86-64 has no conversion, so computing it is no fallback.
;; module: ../half-gather/four-loads.wat
;; with: baseline
;; emits: mulps
;; lacks: cvtph2ps
