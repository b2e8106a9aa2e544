;; The moves of the back edge lie above the header, so an iteration takes one jump.
;; with: -reallocate
(module
  (func (export "f") (param $a i64) (param $b i64) (param $n i64) (result i64)
    (loop $next
      (i64.popcnt (i64.add (local.get $a) (local.get $b)))
      (local.set $a (local.get $b))
      (local.set $b)
      (br_if $next (i64.lt_u (local.get $b) (local.get $n))))
    (local.get $a)))
