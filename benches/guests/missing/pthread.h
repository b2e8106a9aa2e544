// WASI lacks this header. ggml's thread pool needs its types, and the linker drops the pool.
#include <sys/types.h>
