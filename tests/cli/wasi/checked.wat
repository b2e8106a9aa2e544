;; As Emscripten builds a standalone program with stack checks: it exits with the limit that it was
;; given.
(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (global $limit (mut i32) (i32.const 0))
  (func (export "emscripten_stack_init"))
  (func (export "emscripten_stack_get_base") (result i32) (i32.const 4096))
  (func (export "emscripten_stack_get_end") (result i32) (i32.const 64))
  (func (export "__set_stack_limits") (param $base i32) (param $end i32) (global.set $limit (local.get $end)))
  (func (export "_start") (call $exit (global.get $limit))))
