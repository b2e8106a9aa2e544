;; With leave to regroup, the float sum stays wide and takes the products at once.
;; with: fast-math
;; module: float-order.wat
;; emits: vfmadd
