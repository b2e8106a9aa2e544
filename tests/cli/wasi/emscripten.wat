;; As Emscripten builds a program for its JavaScript: `main` takes the arguments. It prints the
;; first of them, and returns their number. An exit handler prints too.
(module
  (import "env" "emscripten_resize_heap" (func (param i32) (result i32)))
  (import "env" "emscripten_out" (func $out (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 16) "bye\00")
  (func (export "__wasm_call_ctors"))
  (func (export "__funcs_on_exit") (call $out (i32.const 16)))
  (func (export "malloc") (param i32) (result i32) (i32.const 1024))
  (func (export "__main_argc_argv") (param $count i32) (param $args i32) (result i32)
    (call $out (i32.load offset=4 (local.get $args)))
    (local.get $count)))
