;; An unlikely arm stays behind the rest, which does not wait for it.
;; emits: cold, runs 0.002
(module (memory 1)
  (func (export "f") (param $p i32) (result i32)
    local.get $p
    (@metadata.code.branch_hint "\00") if (i32.store (i32.const 0) (local.get $p)) end
    (i32.load (local.get $p))))
