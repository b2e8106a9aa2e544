;; The branch goes straight to state 0.
(module
  (func (export "f") (param $state i32) (param $x i32) (result i32)
    (loop $dispatch 
      (block $done (block $halve
        (br_table $halve $done (local.get $state)))
        (local.set $x (i32.shr_u (local.get $x) (i32.const 1)))
        (if (i32.and (local.get $x) (i32.const 1))
          (then (local.set $state (i32.const 0)) (br $dispatch)))))
    (local.get $x)))
