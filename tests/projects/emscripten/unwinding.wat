;; Calls through `invoke_*` in the way that Emscripten lowers `setjmp` and `try`.
(module
  (func $invoke_ii (export "invoke_ii") (import "env" "invoke_ii") (param i32 i32) (result i32))
  (func (export "invoke_jj") (import "env" "invoke_jj") (param i32 i32 i32) (result i32))
  (func $longjmp (export "longjmp") (import "env" "_emscripten_throw_longjmp"))
  (func $throw (import "env" "__cxa_throw") (param i32 i32 i32))
  (func $rethrow (import "env" "__cxa_rethrow"))
  (func (export "find_catch") (import "env" "__cxa_find_matching_catch_4") (param i32 i32) (result i32))
  (func (export "begin_catch") (import "env" "__cxa_begin_catch") (param i32) (result i32))
  (func (export "end_catch") (import "env" "__cxa_end_catch"))
  (func (export "uncaught") (import "env" "__cxa_uncaught_exceptions") (result i32))

  (memory (export "memory") 1)
  (global $stack (export "stack") (mut i32) (i32.const 4096))
  (global $threw (export "threw") (mut i32) (i32.const 0))
  (global $second (export "second") (mut i32) (i32.const 0))
  (global $references (export "references") (mut i32) (i32.const 0))

  (table (export "__indirect_function_table") 8 funcref)
  (elem (i32.const 1) $double $jump $fault $nest $raise $again $shift)

  (func $double (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))
  (func $jump (param i32) (result i32)
    (global.set $stack (i32.sub (global.get $stack) (i32.const 64)))
    (call $longjmp)
    unreachable)
  (func $fault (param i32) (result i32)
    (global.set $stack (i32.const 0))
    unreachable)
  ;; Invokes the function that its argument points to, and adds 100.
  (func $nest (param i32) (result i32)
    (i32.add (call $invoke_ii (local.get 0) (local.get 0)) (i32.const 100)))
  ;; Throws the object at 512, whose type is the argument.
  (func $raise (param i32) (result i32)
    (call $throw (i32.const 512) (local.get 0) (i32.const 0))
    unreachable)
  (func $again (param i32) (result i32) (call $rethrow) unreachable)
  (func $shift (param i64) (result i64) (i64.shl (local.get 0) (i64.const 4)))

  (func (export "dynCall_jj") (param $callee i32) (param $low i32) (param $high i32) (result i32)
    (local $result i64)
    (local.set $result
      (call_indirect (param i64) (result i64)
        (i64.or
          (i64.extend_i32_u (local.get $low))
          (i64.shl (i64.extend_i32_u (local.get $high)) (i64.const 32)))
        (local.get $callee)))
    (global.set $second (i32.wrap_i64 (i64.shr_u (local.get $result) (i64.const 32))))
    (i32.wrap_i64 (local.get $result)))

  (func (export "stackSave") (result i32) (global.get $stack))
  (func (export "stackRestore") (param i32) (global.set $stack (local.get 0)))
  (func (export "setThrew") (param i32 i32) (global.set $threw (local.get 0)))
  (func (export "setTempRet0") (param i32) (global.set $second (local.get 0)))
  (func (export "__cxa_increment_exception_refcount") (param i32)
    (global.set $references (i32.add (global.get $references) (i32.const 1))))
  (func (export "__cxa_decrement_exception_refcount") (param i32)
    (global.set $references (i32.sub (global.get $references) (i32.const 1))))
  (func (export "__cxa_is_pointer_type") (param i32) (result i32) (i32.const 0))
  ;; The type 10 is a base of every other, and lies 8 bytes into the object.
  (func (export "__cxa_can_catch") (param $clause i32) (param i32) (param $object i32) (result i32)
    (if (i32.ne (local.get $clause) (i32.const 10)) (then (return (i32.const 0))))
    (i32.store (local.get $object) (i32.add (i32.load (local.get $object)) (i32.const 8)))
    (i32.const 1)))
