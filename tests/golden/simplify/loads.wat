;; The second load and the load of what was stored go. The one after the store stays.
;; with: -access-merge
(module (memory 1)
  (func (export "f") (param $p i32) (param $q i32) (result i32 i32 i32 i32)
    (i32.load (local.get $p))
    (i32.load (local.get $p))
    (i32.store (local.get $q) (local.get $p))
    (i32.load (local.get $q))
    (i32.load (local.get $p))))
