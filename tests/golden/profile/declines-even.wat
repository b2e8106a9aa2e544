;; Both sides are common, and no index leads by much.
;; counts: {"63":100,"66":100,"67":40,"74":60,"75":1,"76":10}
(module
  (table 2 funcref) (elem (i32.const 0) $one $two)
  (func $one (result i32) (i32.const 1))
  (func $two (result i32) (i32.const 2))
  (func (export "f") (param i32) (result i32)
    (if (local.get 0) (then (return (i32.const 0))))
    (call_indirect (result i32) (local.get 0))))
