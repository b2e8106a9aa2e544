;; WAST_OPTIONS=interruptible
;; Fast loops that run in batches, with counts around a batch's end.

(module
  (memory 2)
  (func (export "run") (param $count i32) (result i32) (local $at i32) (local $end i32) (local $sum i32)
    (local.set $end (i32.shl (local.get $count) (i32.const 2)))
    (loop
      (i32.store (local.get $at) (i32.add (i32.load (local.get $at)) (i32.const 1)))
      (br_if 0 (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 4))) (local.get $end))))
    (local.set $at (i32.const 0))
    (loop
      (local.set $sum (i32.add (local.get $sum) (i32.load (i32.shl (local.get $at) (i32.const 2)))))
      (br_if 0 (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 32768))))
    (local.get $sum))
  (func (export "last") (result i32) (i32.load (i32.const 131068))))
(assert_return (invoke "run" (i32.const 4096)) (i32.const 4096))
(assert_return (invoke "run" (i32.const 4097)) (i32.const 8193))
(assert_return (invoke "run" (i32.const 8193)) (i32.const 16386))
(assert_return (invoke "run" (i32.const 20000)) (i32.const 36386))
(assert_trap (invoke "run" (i32.const 40000)) "out of bounds memory access")
(assert_return (invoke "last") (i32.const 1))
