;; The world of component.wit, in the shape that wit-bindgen gives: arguments are allocated, and a
;; result is freed after the call.
(component
  (core module $guest
    (memory (export "memory") 17)
    (data (i32.const 1024) "a page of data")
    (global $heap (mut i32) (i32.const 0x10000))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      global.get $heap
      (global.set $heap (i32.add (global.get $heap) (i32.and (i32.add (local.get 3) (i32.const 7)) (i32.const -8)))))
    (func $free (export "free") (param i32) (global.set $heap (i32.const 0x10000)))
    (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
    (func (export "echo") (param i32 i32) (result i32)
      (i32.store (i32.const 8) (local.get 0))
      (i32.store (i32.const 12) (local.get 1))
      i32.const 8)
    (func (export "total") (param $at i32) (param $left i32) (result i32) (local $sum i32)
      (loop
        (local.set $sum (i32.add (local.get $sum) (i32.load offset=4 (local.get $at))))
        (local.set $at (i32.add (local.get $at) (i32.const 12)))
        (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
      (call $free (local.get $at))
      local.get $sum))
  (core instance $guest (instantiate $guest))
  (alias core export $guest "memory" (core memory $memory))
  (alias core export $guest "realloc" (core func $realloc))
  (type $record (record (field "x" s32) (field "y" s32) (field "weight" u16) (field "visible" bool)))
  (import "point" (type $point (eq $record)))
  (func (export "add") (param "a" s32) (param "b" s32) (result s32) (canon lift (core func $guest "add")))
  (func (export "echo") (param "text" string) (result string)
    (canon lift (core func $guest "echo") (memory $memory) (realloc $realloc) (post-return (core func $guest "free"))))
  (func (export "total") (param "points" (list $point)) (result s32)
    (canon lift (core func $guest "total") (memory $memory) (realloc $realloc))))
