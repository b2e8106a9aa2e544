(module
  (memory (export "memory") 1)
  (global $held (export "held") (mut i32) (i32.const 0))
  (global $align (export "align") (mut i32) (i32.const 0))
  (func (export "cabi_realloc") (param $old i32) (param $old_size i32) (param $align i32) (param $size i32) (result i32)
    (global.set $held (i32.add (global.get $held) (i32.sub (local.get $size) (local.get $old_size))))
    (global.set $align (local.get $align))
    (i32.const 64))
  (func (export "first") (param i32 i32) (result i64) (i64.load (local.get 0))))
