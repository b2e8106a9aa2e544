;; Locals times junctions pass the limit. The frame that holds them is then a large one.
;; falls back: locals-in-frame frame-too-large
(module
  (func (export "f") (result i32)
    (local $v# i32) ;; times: 10000
    (block) ;; times: 3001
    (local.get $v0)))
