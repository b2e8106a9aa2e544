;; WAST_OPTIONS=masked
;; A mask changes no result, and never turns a trap into an access.

;; `merge-checks` leaves the second index to the guard, although it lies past the reservation.
(module
  (memory i64 65536 65536)
  (func (export "pair") (param i64) (result i32)
    (i32.add (i32.load8_u (local.get 0)) (i32.load8_u (i64.add (local.get 0) (i64.const 8))))))
(assert_return (invoke "pair" (i64.const 0xfffffff7)) (i32.const 0))
(assert_trap (invoke "pair" (i64.const 0xfffffff8)) "out of bounds memory access")
(assert_trap (invoke "pair" (i64.const -8)) "out of bounds memory access")

;; Nothing is sure to be in bounds here, and pages of one byte are always checked.
(module
  (memory i64 0 (pagesize 1))
  (func (export "grow") (param i64) (result i64) (memory.grow (local.get 0)))
  (func (export "near") (param i64) (result i32) (i32.load offset=4 (local.get 0)))
  (func (export "far") (param i64) (result i32) (i32.load offset=5000 (local.get 0)))
  (func (export "fill") (param i64 i64) (memory.fill (local.get 0) (i32.const 1) (local.get 1)))
  (func (export "copy") (param i64 i64 i64) (memory.copy (local.get 0) (local.get 1) (local.get 2))))
(assert_trap (invoke "near" (i64.const 0)) "out of bounds memory access")
(assert_return (invoke "grow" (i64.const 5008)) (i64.const 0))
(assert_return (invoke "fill" (i64.const 5006) (i64.const 2)))
(assert_trap (invoke "fill" (i64.const 5004) (i64.const 5)) "out of bounds memory access")
(assert_trap (invoke "fill" (i64.const 5004) (i64.const -1)) "out of bounds memory access")
(assert_return (invoke "far" (i64.const 4)) (i32.const 0x01010000))
(assert_trap (invoke "far" (i64.const 5)) "out of bounds memory access")
(assert_trap (invoke "far" (i64.const -5000)) "out of bounds memory access")
(assert_return (invoke "copy" (i64.const 4) (i64.const 5005) (i64.const 3)))
(assert_trap (invoke "copy" (i64.const 4) (i64.const 5006) (i64.const 3)) "out of bounds memory access")
(assert_return (invoke "near" (i64.const 0)) (i32.const 0x00010100))
