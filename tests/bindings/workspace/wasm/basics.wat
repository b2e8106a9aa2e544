(module
  (type $unary (func (param i32) (result i32)))
  (memory (export "mem") 1 4)
  (memory $scratch (export "scratch") 1)
  (table (export "__indirect_function_table") 3 funcref)
  (table $objects (export "objects") 2 externref)
  (elem (i32.const 1) $double)
  (global (export "VERSION") i32 (i32.const 7))
  (global $scale (export "scale") (mut f64) (f64.const 1.5))
  (global (export "callback") (mut funcref) (ref.null func))
  (global $steps (export "steps") (mut i32) (i32.const 0))
  (data (i32.const 16) "hello\00")

  ;; Each step of initialisation appends its digit.
  (func $step (param i32)
    (global.set $steps (i32.add (i32.mul (global.get $steps) (i32.const 10)) (local.get 0))))
  (func $start (call $step (i32.const 1)))
  (start $start)
  (func $constructors (export "__wasm_call_ctors") (call $step (i32.const 3)))
  (func (export "_initialize") (call $constructors))
  (func (export "__wasm_apply_data_relocs") (call $step (i32.const 2)))

  (func $double (type $unary) (i32.shl (local.get 0) (i32.const 1)))
  (func (export "divideSigned") (param $dividend i32) (param $type i32) (result i32)
    (i32.div_s (local.get 0) (local.get 1)))
  (func (export "reverse") (param i32 i64 f32 f64 v128 externref) (result externref v128 f64 f32 i64 i32)
    local.get 5 local.get 4 local.get 3 local.get 2 local.get 1 local.get 0)
  (func (export "rotate") (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i64) (result i64 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    local.get 19 local.get 0 local.get 1 local.get 2 local.get 3
    local.get 4 local.get 5 local.get 6 local.get 7 local.get 8
    local.get 9 local.get 10 local.get 11 local.get 12 local.get 13
    local.get 14 local.get 15 local.get 16 local.get 17 local.get 18)
  (func (export "scaled") (param f64) (result f64) (f64.mul (local.get 0) (global.get $scale)))
  (func (export "peek") (param i32) (result i32) (i32.load8_u (local.get 0)))
  (func (export "peek_scratch") (param i32) (result i32) (i32.load8_u $scratch (local.get 0)))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "object") (param i32) (result externref) (table.get $objects (local.get 0)))
  (func (export "apply") (param (ref $unary) i32) (result i32) (call_ref $unary (local.get 1) (local.get 0)))
  (func $recurse (export "recurse") (call $recurse) (call $recurse)))
