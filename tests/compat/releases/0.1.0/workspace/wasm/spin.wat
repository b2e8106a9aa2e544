(module
  (memory (export "memory") 1)
  (func (export "forever") (loop (br 0)))
  (func (export "one") (result i32) (i32.const 1)))
