;; The high half is widened where it lies, so the load becomes two that widen.
(module (memory 1)
  (func (export "f") (param $p i32) (result v128 v128) (local $v v128)
    (i16x8.extend_low_i8x16_s (local.tee $v (v128.load (local.get $p))))
    (i16x8.extend_low_i8x16_s
      (i8x16.shuffle 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 (local.get $v) (v128.const i64x2 0 0)))))
