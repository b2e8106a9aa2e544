;; The counter is at address 0, the gate at 4 and the number of finished threads at 8.
(module
  (import "env" "memory" (memory 1 1 shared))
  (func (export "work") (param $times i32)
    (loop $closed
      (drop (memory.atomic.wait32 (i32.const 4) (i32.const 0) (i64.const -1)))
      (br_if $closed (i32.eqz (i32.atomic.load (i32.const 4)))))
    (loop $again
      (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
      (br_if $again (local.tee $times (i32.sub (local.get $times) (i32.const 1)))))
    (drop (i32.atomic.rmw.add (i32.const 8) (i32.const 1)))
    (drop (memory.atomic.notify (i32.const 8) (i32.const 1))))
  (func (export "open_gate")
    (i32.atomic.store (i32.const 4) (i32.const 1))
    (drop (memory.atomic.notify (i32.const 4) (i32.const -1))))
  (func (export "wait_for") (param $threads i32) (result i32) (local $done i32)
    (loop $again
      (if (i32.ne (local.tee $done (i32.atomic.load (i32.const 8))) (local.get $threads))
        (then
          (drop (memory.atomic.wait32 (i32.const 8) (local.get $done) (i64.const -1)))
          (br $again))))
    (i32.atomic.load (i32.const 0))))
