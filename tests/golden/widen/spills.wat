;; Wide values that find no register get slots of their own.
;; emits: vmovdqu [rsp+0x
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32)
    (local $a# v128) (local $b# v128) ;; times: 17
    (loop $next
      (local.set $a# (i32x4.mul (local.get $a#) (v128.load offset=#00 (local.get $p)))) (local.set $b# (i32x4.mul (local.get $b#) (v128.load offset=#16 (local.get $p)))) ;; times: 17
      (br_if $next (local.tee $p (i32.load (local.get $p)))))
    (v128.store offset=#00 (local.get $q) (local.get $a#)) (v128.store offset=#50 (local.get $q) (local.get $b#)) ;; times: 17
    (nop)))
