;; The guard shows that the cold path is not taken, so the fast loop has no test for it.
(module (import "host" "fail" (func $fail)) (memory 1)
  (func (export "f") (param $p i32) (param $n i32) (param $limit i64) (result v128) (local $a v128)
    (loop $next
      (if (i64.gt_u (i64.extend_i32_u (local.get $p)) (local.get $limit)) (then (call $fail) (unreachable)))
      (local.set $a (i32x4.add (local.get $a)
        (v128.load (local.get $p))))
      (local.set $p (i32.add (local.get $p) (i32.const 16)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $a)))
