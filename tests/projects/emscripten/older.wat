;; Exceptions as 3.1.20 has them: the host allocates them and counts their references.
(module
  (func (export "allocate") (import "env" "__cxa_allocate_exception") (param i32) (result i32))
  (func (export "discard") (import "env" "__cxa_free_exception") (param i32))
  (func (export "throw") (import "env" "__cxa_throw") (param i32 i32 i32))
  (func (export "rethrow") (import "env" "__cxa_rethrow"))
  (func (export "begin_catch") (import "env" "__cxa_begin_catch") (param i32) (result i32))
  (func (export "end_catch") (import "env" "__cxa_end_catch"))
  (func (export "current") (import "env" "__cxa_current_primary_exception") (result i32))
  (func (export "retain") (import "env" "__cxa_increment_exception_refcount") (param i32))
  (func (export "release") (import "env" "__cxa_decrement_exception_refcount") (param i32))
  (func (export "uncaught") (import "env" "__cxa_uncaught_exceptions") (result i32))

  (memory (export "memory") 1)
  (global $requested (export "requested") (mut i32) (i32.const 0))
  (global $destroyed (export "destroyed") (mut i32) (i32.const 0))
  (global $freed (export "freed") (mut i32) (i32.const 0))
  (table (export "__indirect_function_table") 2 funcref)
  (elem (i32.const 1) $destroy)

  (func $destroy (param i32) (result i32) (global.set $destroyed (local.get 0)) (local.get 0))
  ;; What it gives is not zeroed.
  (func (export "malloc") (param i32) (result i32)
    (global.set $requested (local.get 0))
    (memory.fill (i32.const 1000) (i32.const 0x55) (i32.const 100))
    (i32.const 1000))
  (func (export "free") (param i32) (global.set $freed (local.get 0)))
  (func (export "setThrew") (param i32 i32))
  (func (export "__cxa_is_pointer_type") (param i32) (result i32) (i32.const 0)))
