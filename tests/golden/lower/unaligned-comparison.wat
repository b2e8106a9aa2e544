;; Without AVX, a comparison may not read its operand from an address that can be odd.
;; with: baseline
;; emits: movups xmm
(module (memory 1)
  (func (export "f") (param $p i32) (param $a v128) (result v128)
    (f32x4.lt (local.get $a) (v128.load (local.get $p)))))
