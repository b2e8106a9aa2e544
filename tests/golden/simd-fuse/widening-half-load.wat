;; `v128.load64_zero` and an extension are one load.
;; with: aarch64
(module
  (memory 1)
  (func (export "f") (param $p i32) (result v128)
    (i32x4.extend_low_i16x8_u (v128.load64_zero (local.get $p)))))
