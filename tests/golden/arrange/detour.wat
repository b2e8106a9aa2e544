;; Of the equally likely arms, the short ones that only lead to a common exit go further away.
(module (memory 1)
  (func (export "f") (param $p i32) (param $a i32) (param $b i32) (result i32)
    (block $done
      (block (br_if 0 (local.get $a)) (i32.store (local.get $p) (local.get $b)) (br $done))
      (block (br_if 0 (local.get $b)) (i32.store (local.get $p) (local.get $a)) (br $done))
      (i32.store offset=# (local.get $p) (local.get $p)) ;; times: 4
    )
    (i32.load (local.get $p))))
