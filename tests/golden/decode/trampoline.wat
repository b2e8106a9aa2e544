;; The way to this import is a tail call with arguments on the stack, which is not `f`'s fallback.
;; module: ../reallocate/stack-arguments.wat
;; falls back: trampoline
