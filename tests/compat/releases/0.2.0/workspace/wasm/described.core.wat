(module
  (import "$root" "next" (func $next (param i32) (result i32)))
  (import "[export]user:shop/tickets@1.0.0" "[resource-new]ticket" (func $new (param i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "user:shop/tickets@1.0.0#[constructor]ticket") (result i32) (call $new (call $next (i32.const 2))))
  (func (export "user:shop/tickets@1.0.0#[method]ticket.number") (param i32) (result i32) (local.get 0))
  (func (export "dropped"))
  (func (export "count") (param $left i32) (result i32) (local $sum i32)
    (loop $next
      (if (i32.eqz (i32.rem_u (local.get $left) (i32.const 1000)))
        (then (i32.store (i32.const 8) (local.tee $sum (i32.add (local.get $sum) (i32.const 1))))))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum)))
