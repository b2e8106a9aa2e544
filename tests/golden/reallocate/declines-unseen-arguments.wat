;; The IR still lists the callee of a call that has been folded away, so no code shows its arguments.
;; falls back: frame-arguments
(module
  (import "host" "seven" (func $seven (param i32 i32 i32 i32 i32 i32 i32)))
  (func (export "f") (param i32)
    i32.const 0
    if
      (local.get 0) ;; times: 7
      (call $seven)
    end))
