;; Constants at an address that every instance has.
(module
  (memory 1)
  (func (export "f")
    (i32.store16 (i32.const 64) (i32.const 1))
    (i32.store16 (i32.const 66) (i32.const -2))
    (f32.store (i32.const 68) (f32.const 1))))
