;; Thirty loops, one inside the other, would each list most of the blocks.
;; falls back: deep-loops
(module (memory 1)
  (func (export "f")
    loop (i32.store (i32.const 0) (i32.const #)) ;; times: 30
    (br_if 0 (i32.load offset=# (i32.const 4))) end ;; times: 30
  ))
