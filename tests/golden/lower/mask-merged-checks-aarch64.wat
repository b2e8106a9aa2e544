;; Each access keeps its mask where `merge-checks` leaves one check for both.
;; with: masked explicit aarch64
;; module: mask-merged-checks.wat
;; emits: csel
