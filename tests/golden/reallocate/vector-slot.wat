;; A spilled vector keeps its place in the frame, and the new slots lie around it.
;; emits: movdqu [rsp], xmm
(module
  (import "host" "call" (func $call))
  (func (export "f") (param $v v128) (result v128) (call $call) (local.get $v)))
