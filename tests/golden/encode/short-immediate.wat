;; `polish` has made the mask one byte long.
;; emits: 7:  and eax, 0xfffffffe
;; emits: a:  pop
(module
  (func (export "f") (param $x i32) (result i32)
    (i32.and (local.get $x) (i32.const -2))))
