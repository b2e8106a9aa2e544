;; Eight scalar products of neighbours are one dot product.
;; emits: load.i16x8
;; lacks: sload16
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (result i32)
    (i32.const 0)
    (i32.add (i32.mul (i32.load16_s offset=0 (local.get $p)) (i32.load16_s offset=0 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=2 (local.get $p)) (i32.load16_s offset=2 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=4 (local.get $p)) (i32.load16_s offset=4 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=6 (local.get $p)) (i32.load16_s offset=6 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=8 (local.get $p)) (i32.load16_s offset=8 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=10 (local.get $p)) (i32.load16_s offset=10 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=12 (local.get $p)) (i32.load16_s offset=12 (local.get $q))))
    (i32.add (i32.mul (i32.load16_s offset=14 (local.get $p)) (i32.load16_s offset=14 (local.get $q))))))
