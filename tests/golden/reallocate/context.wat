;; An address uses r15 itself, not a copy of it.
;; emits: [r15+
(module (memory 1)
  (func (export "f") (param $p i32) (result i32) (i32.load (local.get $p))))
