;; A jump table clamps its index without a branch, also in a threaded loop.
;; emits: cmov
(module
  (func (export "f") (param i32) (result i32)
    (loop $again
      (block (block (block (block (block (block
        (br_table 0 1 2 3 4 5 (local.get 0)))
        (local.set 0 (i32.const 3)) (br $again))
        (return (i32.clz (local.get 0))))
        (return (i32.ctz (local.get 0))))
        (return (i32.popcnt (local.get 0))))
        (return (i32.const 7))))
    (i32.const 0)))
