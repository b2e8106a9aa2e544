;; Two shuffles give the high half of one vector and the low half of another.
;; emits: 0x17161514131211100f0e0d0c0b0a0908
(module
  (func (export "f") (param $x v128) (param $y v128) (result v128)
    (i8x16.shuffle 8 9 10 11 12 13 14 15 24 25 26 27 28 29 30 31 (local.get $x)
      (i8x16.shuffle 0 1 2 3 4 5 6 7 0 1 2 3 4 5 6 7 (local.get $y) (local.get $y)))))
