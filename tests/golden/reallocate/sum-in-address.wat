;; Under a claim, the shift and the addition are the address.
;; emits: gs:[
;; lacks: lea
;; module: ../segment/scaled-sum.wat
