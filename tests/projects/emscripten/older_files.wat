;; Exports its imports, as 3.1.20 declares them, for the tests to call.
(module
  (func (export "openat") (import "env" "__syscall_openat") (param i32 i32 i32 i32) (result i32))
  (func (export "fchmodat") (import "env" "__syscall_fchmodat") (param i32 i32 i32 i32) (result i32))
  (func (export "mmap") (import "env" "_mmap_js") (param i32 i32 i32 i32 i32 i32) (result i32))
  (func (export "msync") (import "env" "_msync_js") (param i32 i32 i32 i32) (result i32))
  (func (export "munmap") (import "env" "_munmap_js") (param i32 i32 i32 i32 i32 i32) (result i32))
  (memory (export "memory") 2)
  (data (i32.const 16) "/file\00")
  (func (export "emscripten_builtin_memalign") (param i32 i32) (result i32) (i32.const 0x10000)))
