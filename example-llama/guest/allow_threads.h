// ggml uses one thread if `__wasi__` is defined. Of the C library, only this header asks for it.
#include <wasi/api.h>
#undef __wasi__
