;; A sum of two widened vectors times a byte is one `pmaddwd`.
(module
  (memory 1)
  (func (export "f") (param $a v128) (param $b v128) (param $p i32) (result v128)
    (i32x4.mul
      (i32x4.add (i32x4.extend_high_i16x8_s (local.get $a)) (i32x4.extend_high_i16x8_s (local.get $b)))
      (i32x4.splat (i32.load8_s (local.get $p))))))
