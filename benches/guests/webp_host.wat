;; The host of the corpus's `webp-enc-simd`, in the form that src/imports.rs describes.
;; Embind registers this function as `encode`: (result, pixels, width, height, config).
(export "encode" (func 210))

;; import j l
;; _emval_decref, _emval_incref

;; import w
;; _emval_get_global
(i32.const 1)

;; import v
;; _emval_new: the new array's handle is the address of its length and its address.
(local.get 3)

;; import r
;; emscripten_memcpy_big
(memory.copy (local.get 0) (local.get 1) (local.get 2))
