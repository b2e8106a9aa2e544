;; The loop does something before it dispatches.
(module
  (func (export "f") (param $state i32) (param $x i32) (result i32)
    (loop $dispatch (local.set $x (i32.add (local.get $x) (i32.const 3)))
      (block $done (block $halve
        (br_table $halve $done (local.get $state)))
        (local.set $x (i32.shr_u (local.get $x) (i32.const 1)))
        (if (i32.and (local.get $x) (i32.const 1))
          (then (local.set $state (i32.const 0)) (br $dispatch)))))
    (local.get $x)))
