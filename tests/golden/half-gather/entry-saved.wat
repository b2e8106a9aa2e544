;; Asyncify saves every local, here the address of an entry. That is not the table's own address.
(module
  (memory 6)
  (func (export "f") (param $p i32) (param $saved i32) (result v128) (local $entry i32)
    (v128.load32_lane 3
      (local.tee $entry
        (i32.add (i32.shl (i32.load16_u offset=6 (local.get $p)) (i32.const 2)) (i32.const 65536)))
    (v128.load32_lane offset=65536 2 (i32.shl (i32.load16_u offset=4 (local.get $p)) (i32.const 2))
    (v128.load32_lane offset=65536 1 (i32.shl (i32.load16_u offset=2 (local.get $p)) (i32.const 2))
    (v128.load32_zero offset=65536 (i32.shl (i32.load16_u offset=0 (local.get $p)) (i32.const 2))))))
    (i32.store (local.get $saved) (local.get $entry))))
