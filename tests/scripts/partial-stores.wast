;; WAST_OPTIONS=exact
;; A store that straddles the end of the memory writes nothing, on a CPU that would write a part too.
(module
  (memory 1 1)
  (func (export "vector") (param i32) (v128.store offset=1 (local.get 0) (v128.const i64x2 -1 -1)))
  (func (export "lane") (param i32) (v128.store64_lane 1 (local.get 0) (v128.const i64x2 -1 -1)))
  (func (export "i64") (param i32) (i64.store (local.get 0) (i64.const -1)))
  (func (export "i16") (param i32) (i32.store16 (local.get 0) (i32.const -1)))
  (func (export "peek") (result v128) (v128.load (i32.const 65520))))
(assert_trap (invoke "vector" (i32.const 65520)) "out of bounds memory access")
(assert_trap (invoke "lane" (i32.const 65529)) "out of bounds memory access")
(assert_trap (invoke "i64" (i32.const 65532)) "out of bounds memory access")
(assert_trap (invoke "i16" (i32.const 65535)) "out of bounds memory access")
(assert_return (invoke "peek") (v128.const i64x2 0 0))
(assert_return (invoke "vector" (i32.const 65519)))
(assert_return (invoke "peek") (v128.const i64x2 -1 -1))
