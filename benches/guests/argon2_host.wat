;; The host of the corpus's `argon2id`, in the form that src/imports.rs describes.
(export "memory" (memory 0))

;; Makes each block of 1 KiB from the one before it, and from an earlier one that its first word
;; picks. The package does that in JavaScript. The first two blocks are given, and the last is scratch.
(func (export "fill") (param $blocks i32) (param $count i32)
  (local $next i32) (local $block i32)
  (local.set $next (i32.const 2))
  (loop
    (local.set $block (i32.add (local.get $blocks) (i32.shl (local.get $next) (i32.const 10))))
    (call 2
      (i32.sub (local.get $block) (i32.const 1024))
      (i32.add (local.get $blocks) (i32.shl
        (i32.rem_u (i32.load (i32.sub (local.get $block) (i32.const 1024))) (local.get $next))
        (i32.const 10)))
      (local.get $block)
      (i32.add (local.get $blocks) (i32.shl (local.get $count) (i32.const 10))))
    (br_if 0 (i32.lt_u (local.tee $next (i32.add (local.get $next) (i32.const 1))) (local.get $count)))))

;; import memory
;; The module defines it instead.
