;; A debug build with WebAssembly's exceptions, which has the host throw them.
(module
  (func $throw (import "env" "__throw_exception_with_stack_trace") (param i32))
  (memory (export "memory") 1)
  (tag $cpp (export "__cpp_exception") (param i32))
  (func (export "catch") (param i32) (result i32)
    (block $caught (result i32)
      (try_table (catch $cpp $caught) (call $throw (local.get 0)))
      unreachable)))
