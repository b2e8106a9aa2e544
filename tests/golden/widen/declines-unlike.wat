;; Putting these side by side would cost more than it saves.
(module (memory 1)
  (func (export "f") (param $q i32) (param $x v128) (param $y v128) (local $a v128)
    (local.set $a (i32x4.add (local.get $y) (local.get $y)))
    (v128.store (local.get $q) (i32x4.add (local.get $x) (local.get $x)))
    (v128.store offset=16 (local.get $q) (local.get $a))))
