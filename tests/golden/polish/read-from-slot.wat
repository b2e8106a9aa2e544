;; A reload that one instruction reads becomes its operand.
;; module: ../reallocate/slot-operand.wat
;; with: -reallocate
