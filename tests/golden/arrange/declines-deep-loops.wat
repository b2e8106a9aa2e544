;; Thirty loops, one inside the other, would each list most of the blocks.
;; module: ../reallocate/declines-deep-loops.wat
;; falls back: deep-loops
