;; Addresses use r15 itself, and its copy, which nothing then reads, goes.
;; with: -reallocate
(module (memory 1)
  (func (export "f") (param $node i32) (result i32) (local $count i32)
    (loop $next
      (local.set $count (i32.add (local.get $count) (i32.const 1)))
      (br_if $next (local.tee $node (i32.load (i32.load (local.get $node))))))
    (local.get $count)))
