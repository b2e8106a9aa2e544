(module
  (import "env" "spin_at_start" (global $spin_at_start i32))
  (func $spin (export "spin") (loop $forever (br $forever)))
  (func $start (if (global.get $spin_at_start) (then (call $spin))))
  (start $start)
  (func (export "one") (result i32) (i32.const 1)))
