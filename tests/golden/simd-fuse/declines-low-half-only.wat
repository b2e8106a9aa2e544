;; A load of the low half alone would trap less often.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result v128) (local $v v128)
    (local.set $v (v128.load (local.get $p)))
    (i16x8.extend_low_i8x16_s (local.get $v))))
