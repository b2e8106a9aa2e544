;; `$mix` is too long for a call outside a loop, but `f` is small and is called from many places.
;; lacks: call fn
(module
  (func $mix (export "mix") (param $x i32) (result i32)
    (local.set $x (i32.mul (local.get $x) (local.get $x))) ;; times: 10
    (local.get $x))
  (func $f (export "f") (param i32) (result i32) (call $mix (local.get 0)))
  (func (export "user#") (result i32) (call $f (i32.const #))) ;; times: 8
)
