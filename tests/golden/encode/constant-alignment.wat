;; The code has shrunk, and the constant is still aligned to 16, which SSE may rely on.
;; with: baseline
;; emits: [0x20]
(module
  (func (export "f") (param $v v128) (result v128)
    (i32x4.add (local.get $v) (v128.const i32x4 0x90909090 0x90909090 0x90909090 0xc3909090))))
