;; The one test that `devirtualize` leaves also masks the index.
;; with: masked aarch64
;; module: mask-devirtualized.wat
;; emits: csel
