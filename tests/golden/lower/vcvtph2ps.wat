;; Four halves are widened by one instruction, and its stand-in is gone.
;; module: ../half-gather/four-loads.wat
;; emits: vcvtph2ps
;; lacks: vpmovzxwd
