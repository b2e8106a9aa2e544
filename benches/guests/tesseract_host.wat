;; The host of the corpus's `tesseract-relaxed`, in the form that src/imports.rs describes.
;; It has one file, which lies in memory, and under which every name opens.
(global $start (mut i32) (i32.const 0))
(global $length (mut i32) (i32.const 0))
(global $position (mut i32) (i32.const 0))
(func (export "set_file") (param i32 i32)
  (global.set $start (local.get 0))
  (global.set $length (local.get 1)))

;; import n
;; __syscall_openat
(global.set $position (i32.const 0))
(i32.const 3)

;; import o
;; fd_read, into the first buffer that is not empty
(local $left i32) (local $count i32)
(if (i32.eqz (i32.load offset=4 (local.get 1)))
  (then (local.set 1 (i32.add (local.get 1) (i32.const 8)))))
(local.set $left (i32.sub (global.get $length) (global.get $position)))
(local.set $count (i32.load offset=4 (local.get 1)))
(if (i32.gt_u (local.get $count) (local.get $left)) (then (local.set $count (local.get $left))))
(memory.copy (i32.load (local.get 1)) (i32.add (global.get $start) (global.get $position)) (local.get $count))
(global.set $position (i32.add (global.get $position) (local.get $count)))
(i32.store (local.get 3) (local.get $count))
(i32.const 0)

;; import F
;; fd_seek
(global.set $position
  (i32.add (i32.wrap_i64 (local.get 1))
    (select (i32.const 0)
      (select (global.get $position) (global.get $length) (i32.eq (local.get 2) (i32.const 1)))
      (i32.eqz (local.get 2)))))
(i64.store (local.get 3) (i64.extend_i32_u (global.get $position)))
(i32.const 0)

;; import J K
;; __syscall_newfstatat and __syscall_fstat64 give ENOENT.
(i32.const -44)

;; import H
;; environ_sizes_get
(i32.store (local.get 0) (i32.const 0))
(i32.store (local.get 1) (i32.const 0))
(i32.const 0)

;; import G N m p s
;; environ_get, clock_time_get, fd_close, __syscall_fcntl64, and the report of progress
(i32.const 0)

;; import Q
;; _emscripten_fs_load_embedded_files

;; import b
;; invoke_iiii. Nothing jumps out of these calls.
(call_indirect (param i32 i32 i32) (result i32) (local.get 1) (local.get 2) (local.get 3) (local.get 0))

;; import c
;; invoke_ii
(call_indirect (param i32) (result i32) (local.get 1) (local.get 0))

;; import d
;; invoke_vi
(call_indirect (param i32) (local.get 1) (local.get 0))

;; import e
;; invoke_iii
(call_indirect (param i32 i32) (result i32) (local.get 1) (local.get 2) (local.get 0))

;; import f
;; invoke_vii
(call_indirect (param i32 i32) (local.get 1) (local.get 2) (local.get 0))

;; import g
;; invoke_viii
(call_indirect (param i32 i32 i32) (local.get 1) (local.get 2) (local.get 3) (local.get 0))

;; import h
;; invoke_iiiii
(call_indirect (param i32 i32 i32 i32) (result i32) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 0))

;; import i
;; invoke_iiiiii
(call_indirect (param i32 i32 i32 i32 i32) (result i32)
  (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get 0))

;; import j
;; invoke_viiii
(call_indirect (param i32 i32 i32 i32)
  (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 0))

;; import q
;; invoke_viiiii
(call_indirect (param i32 i32 i32 i32 i32)
  (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get 0))

;; import r
;; invoke_viiiiiiiii
(call_indirect (param i32 i32 i32 i32 i32 i32 i32 i32 i32)
  (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get 6) (local.get 7) (local.get 8) (local.get 9) (local.get 0))
