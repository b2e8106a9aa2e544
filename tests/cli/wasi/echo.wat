;; Prints its arguments, its variables and its grants' names, each ending in a zero, and then its
;; input. It exits with the number of arguments.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $env_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $env (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $grant (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_dir_name" (func $name (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  ;; A decoy: pointers point into the memory that is exported as `memory`.
  (memory (export "other") 0)
  (memory $main (export "memory") 1)
  ;; The one buffer starts at 1024, and its length is at 4.
  (data (memory $main) (i32.const 0) "\00\04\00\00")
  (func $print
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 12))))
  (func (export "_start") (local $fd i32)
    (drop (call $args_sizes (i32.const 8) (i32.const 4)))
    (drop (call $args (i32.const 64) (i32.const 1024)))
    (call $print)
    (drop (call $env_sizes (i32.const 12) (i32.const 4)))
    (drop (call $env (i32.const 64) (i32.const 1024)))
    (call $print)
    (local.set $fd (i32.const 3))
    (loop $grants
      (if (i32.eqz (call $grant (local.get $fd) (i32.const 16)))
        (then
          (memory.fill $main (i32.const 1024) (i32.const 0) (i32.const 1024))
          (drop (call $name (local.get $fd) (i32.const 1024) (i32.const 1024)))
          (i32.store $main (i32.const 4) (i32.add (i32.load $main (i32.const 20)) (i32.const 1)))
          (call $print)
          (local.set $fd (i32.add (local.get $fd) (i32.const 1)))
          (br $grants))))
    (i32.store $main (i32.const 4) (i32.const 1024))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
    (call $print)
    (call $exit (i32.load $main (i32.const 8)))))
