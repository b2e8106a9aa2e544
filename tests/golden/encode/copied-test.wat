;; The jump back to the loop's test becomes a copy of that test.
;; lacks: jmp
(module (memory 1)
  (func (export "f") (param $p i32)
    (block $done (loop $next
      (br_if $done (i32.eqz (local.get $p)))
      (local.set $p (i32.load (local.get $p)))
      (br $next)))))
