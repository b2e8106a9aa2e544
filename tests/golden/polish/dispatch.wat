;; An interpreter's handler ends with its own copy of the dispatch.
;; with: -switches
(module (memory 1)
  (func (export "f") (param $pc i32)
    (loop $next
      (block $stop (block $handler
        (br_table
          $handler ;; times: 11
          $stop (i32.load8_u (local.get $pc))))
        (local.set $pc (i32.load offset=1 (local.get $pc)))
        (br $next)))
    (i32.store8 offset=# (local.get $pc) (local.get $pc)) ;; times: 10
  ))
