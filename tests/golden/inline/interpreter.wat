;; The module cannot afford this leaf in every loop, but an interpreter still gets it.
;; lacks: call
(module
  (func $leaf (param i32) (result i32)
    (nop) ;; times: 90
    (i32.shr_u (local.get 0) (i32.const 1)))
  (func (export "f") (param i32)
    (block $done (loop $next
      (br_table
        $next ;; times: 40
        $done (local.tee 0 (call $leaf (local.get 0)))))))
  (func (export "g#") (param i32) (loop (br_if 0 (call $leaf (local.get 0))))) ;; times: 60
)
