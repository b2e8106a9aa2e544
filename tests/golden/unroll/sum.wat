;; Three iterations become one block.
;; lacks: brif
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (param $n i32) (result v128) (local $a v128) (local $b v128)
    (local.set $n (i32.const 3))
    (loop $next
      (local.set $a (i32x4.add (local.get $a)
        (v128.load (local.get $p))))
      (local.set $p (i32.add (local.get $p) (i32.const 16)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $a)))
