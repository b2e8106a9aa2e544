;; A loop that only reads fetches its array ahead, once it has ten instructions for each prefetch.
;; emits: prefetcht0 [r15+rax+0x800]
(module
  (memory 1)
  (func (export "f") (param $p i32) (param $count i32) (param $x v128) (result v128) (local $sum v128) (local $v v128)
    (loop $next
      (local.set $v (f32x4.convert_i32x4_s (v128.load (local.get $p))))
      (local.set $v (f32x4.sub (f32x4.mul (local.get $v) (local.get $v)) (local.get $x)))
      (local.set $v (f32x4.sub (f32x4.mul (local.get $v) (local.get $v)) (local.get $x)))
      (local.set $sum (f32x4.add (local.get $sum) (local.get $v)))
      (local.set $p (i32.add (local.get $p) (i32.const 16)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum)))
