;; The parameter is extended once, before the loop. The loaded index needs no extension.
(module (memory 1)
  (func (export "f") (param $p i32)
    (loop $next (br_if $next (local.tee $p (i32.load (local.get $p)))))))
