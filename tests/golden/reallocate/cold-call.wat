;; Six values stay in registers through the loop, and are stored only around its rare call.
(module
  (import "host" "rare" (func $rare))
  (func (export "f") (param $a i32) (param $b i32) (param $c i32) (param $d i32) (param $e i32)
    (param $n i32) (result i32)
    (loop $next
      (local.set $a (i32.add (local.get $a) (local.get $b)))
      (local.set $b (i32.xor (local.get $b) (local.get $c)))
      (local.set $c (i32.sub (local.get $c) (local.get $d)))
      (local.set $d (i32.or (local.get $d) (local.get $e)))
      local.get $d
      (@metadata.code.branch_hint "\00") if call $rare end
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $a)))
