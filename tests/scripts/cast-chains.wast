;; A load whose only use is a cast, whose only use is another cast, once the select has folded.
(module
  (memory 1)
  (data (i32.const 0) "\01\00\80\7f")
  (func (export "there_and_back") (param $p i32) (result i32)
    (i32.reinterpret_f32
      (select (f32.reinterpret_i32 (i32.load (local.get $p))) (f32.const 0) (i32.const 1)))))
(assert_return (invoke "there_and_back" (i32.const 0)) (i32.const 0x7f800001))
(assert_trap (invoke "there_and_back" (i32.const 65533)) "out of bounds memory access")
