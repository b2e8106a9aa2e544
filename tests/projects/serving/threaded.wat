(module
  (memory (import "env" "memory") 1 1 shared)
  (func $spawn (import "wasi" "thread-spawn") (param i32) (result i32))
  (func $ask (import "host" "ask") (param i32) (result i32))
  (export "memory" (memory 0))
  (func (export "wasi_thread_start") (param i32 i32)
    (i32.atomic.store (i32.const 0) (call $ask (local.get 1))))
  (func (export "delegate") (param i32) (result i32)
    (drop (call $spawn (local.get 0)))
    (loop (br_if 0 (i32.eqz (i32.atomic.load (i32.const 0)))))
    (i32.atomic.load (i32.const 0)))
  ;; Each wait times out, and gives 2.
  (func (export "nap") (param $left i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (local.get $sum) (memory.atomic.wait32 (i32.const 4) (i32.const 0) (i64.const 1500000))))
      (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum)))
