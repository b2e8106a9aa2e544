;; Two values that change places need no third register.
;; with: -inline
;; emits: xchg
(module
  (func $next (param i64 i64) (result i64) (i64.sub (local.get 0) (local.get 1)))
  (func (export "f") (param $a i64) (param $b i64) (result i64)
    (return_call $next (local.get $b) (local.get $a))))
