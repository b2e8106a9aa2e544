;; A 64-bit module with stack checks that imports nothing, as a standalone build may.
(module
  (memory (export "memory") i64 1)
  (global $end (mut i64) (i64.const 0))
  (global $room (export "room") (mut i64) (i64.const 0))
  (func (export "emscripten_stack_init") (global.set $end (i64.const 1024)))
  (func (export "emscripten_stack_get_base") (result i64) (i64.const 8192))
  (func (export "emscripten_stack_get_end") (result i64) (global.get $end))
  (func (export "__set_stack_limits") (param i64 i64)
    (global.set $room (i64.sub (local.get 0) (local.get 1))))
  (func (export "_initialize") (if (i64.eqz (global.get $room)) (then unreachable))))
