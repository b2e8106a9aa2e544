;; Nothing leads to the first function.
(module (func) (func (export "f")))
