;; The second sum starts from the first, and is no `lea` of three parts.
(module
  (func (export "f") (param $x i32) (param $y i32) (result i32) (local $sum i32)
    (i32.mul (i32.popcnt (local.tee $sum (i32.add (local.get $x) (local.get $y))))
      (i32.add (local.get $sum) (i32.const 100)))))
