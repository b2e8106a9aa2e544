;; A jump table and a constant are known for data, and a trap stays with its instruction.
;; with: -reallocate -switches
;; emits: table0: [block
;; emits: constants+0x0: [01, 02, 03
;; emits: MemoryOutOfBounds
(module (memory 1)
  (func (export "f") (param $p i32) (result v128)
    (block $load (block $constant (br_table $load $constant $load (local.get $p)))
      (return (v128.const i8x16 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)))
    (v128.load (local.get $p))))
