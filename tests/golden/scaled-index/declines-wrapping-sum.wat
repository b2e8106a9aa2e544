;; Any x will do, so x + 16 may wrap.
(module
  (memory 1)
  (func (export "f") (param $x i32) (result i32)
    (i32.load (i32.add (local.get $x) (i32.const 16)))))
