;; A look-up that `v128.load32_splat` reads is a chain too.
(module
  (memory 6)
  (func (export "f") (param $p i32) (result v128)
    (v128.load32_splat (i32.add (i32.shl (i32.load16_u (local.get $p)) (i32.const 2)) (i32.const 4096)))))
