;; Two doubles make a vector.
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $x f64) (param $y f64) (result v128)
    (f64.store (local.get $p) (local.get $x))
    (f64.store offset=8 (local.get $p) (local.get $y))
    (v128.load (local.get $p))))
