;; One of the spellings that LLVM has for it.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load offset=1024 (i32.shl (i32.and (local.get $x) (i32.const 255)) (i32.const 2)))))
