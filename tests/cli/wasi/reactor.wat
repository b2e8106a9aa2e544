;; The test adds an import of every WASI function, each under its own name.
(module
  (; imports ;)
  (memory (export "memory") 1)
  (data (i32.const 0) "\08\00\00\00\06\00\00\00ready\n")
  (func (export "_initialize")
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))))
  (func (export "fill") (param i32 i32) (result i32) (call $random_get (local.get 0) (local.get 1)))
  (func (export "read") (result i32)
    (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
  (func (export "quit") (param i32) (call $proc_exit (local.get 0))))
