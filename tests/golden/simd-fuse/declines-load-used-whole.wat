;; The loaded vector is needed as it is.
(module
  (memory 1)
  (func (export "f") (param $p i32) (result v128) (local $v v128)
    (local.set $v (v128.load (local.get $p)))
    (i16x8.add (local.get $v) (i16x8.extend_high_i8x16_s (local.get $v)))))
