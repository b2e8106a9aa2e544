;; The number of arguments, its name included, chooses what it does:
;;   1  four threads count to 10000 each, and it exits with the total in thousands
;;   2  a thread exits with 7 while the first one waits for ever
;;   3  a thread traps while the first one sleeps
;;   4  it exits with 5 while a thread waits for ever
(module
  (import "env" "memory" (memory 1 1 shared))
  (import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (export "memory" (memory 0))
  ;; Each thread has its own.
  (global $counted (mut i32) (i32.const 0))

  (func $wait_for_ever
    (drop (memory.atomic.wait32 (i32.const 24) (i32.const 0) (i64.const -1))))
  (func $sleep_for_ever
    (i64.store (i32.const 88) (i64.const -1))
    (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 160))))
  (func $count
    (loop $again
      (drop (i32.atomic.rmw.add (i32.const 16) (i32.const 1)))
      (global.set $counted (i32.add (global.get $counted) (i32.const 1)))
      (br_if $again (i32.lt_u (global.get $counted) (i32.const 10000))))
    (drop (i32.atomic.rmw.add (i32.const 20) (i32.const 1)))
    (drop (memory.atomic.notify (i32.const 20) (i32.const 1))))
  (func $join (param $threads i32) (local $done i32)
    (loop $again
      (if (i32.ne (local.tee $done (i32.atomic.load (i32.const 20))) (local.get $threads))
        (then
          (drop (memory.atomic.wait32 (i32.const 20) (local.get $done) (i64.const -1)))
          (br $again)))))
  (func $is (param $a i32) (param $b i32) (result i32) (i32.eq (local.get $a) (local.get $b)))

  (func (export "spawn") (param $task i32) (result i32) (call $spawn (local.get $task)))
  (func (export "wasi_thread_start") (param $id i32) (param $task i32)
    (if (i32.le_s (local.get $id) (i32.const 0)) (then unreachable))
    (if (call $is (local.get $task) (i32.const 1)) (then (return (call $count))))
    (if (call $is (local.get $task) (i32.const 2)) (then (call $exit (i32.const 7))))
    (if (call $is (local.get $task) (i32.const 3)) (then unreachable))
    (call $wait_for_ever))
  (func (export "_start") (local $task i32)
    (drop (call $args_sizes (i32.const 0) (i32.const 4)))
    (drop (call $spawn (local.tee $task (i32.load (i32.const 0)))))
    (if (call $is (local.get $task) (i32.const 2)) (then (call $wait_for_ever)))
    (if (call $is (local.get $task) (i32.const 3)) (then (call $sleep_for_ever)))
    (if (call $is (local.get $task) (i32.const 4)) (then (call $exit (i32.const 5))))
    (drop (call $spawn (i32.const 1)))
    (drop (call $spawn (i32.const 1)))
    (drop (call $spawn (i32.const 1)))
    (call $join (i32.const 4))
    (call $exit (i32.div_u (i32.load (i32.const 16)) (i32.const 1000)))))
