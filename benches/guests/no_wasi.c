// Takes the place of the WASI calls that the C library links in and no workload makes, so that
// the modules import nothing and no engine's WASI is part of a measurement.
#include <stdint.h>

#define WASI(name) __imported_wasi_snapshot_preview1_##name
enum { BAD_DESCRIPTOR = 8, NOT_SUPPORTED = 52 };

int WASI(clock_time_get)(int clock, int64_t precision, int time) { return NOT_SUPPORTED; }
int WASI(fd_close)(int fd) { return BAD_DESCRIPTOR; }
int WASI(fd_fdstat_get)(int fd, int stat) { return BAD_DESCRIPTOR; }
int WASI(fd_fdstat_set_flags)(int fd, int flags) { return BAD_DESCRIPTOR; }
int WASI(fd_prestat_dir_name)(int fd, int path, int size) { return BAD_DESCRIPTOR; }
int WASI(fd_prestat_get)(int fd, int stat) { return BAD_DESCRIPTOR; }
int WASI(fd_read)(int fd, int buffers, int count, int size) { return BAD_DESCRIPTOR; }
int WASI(fd_renumber)(int fd, int to) { return BAD_DESCRIPTOR; }
int WASI(fd_seek)(int fd, int64_t offset, int whence, int result) { return BAD_DESCRIPTOR; }
int WASI(fd_write)(int fd, int buffers, int count, int size) { return BAD_DESCRIPTOR; }
int WASI(path_open)(int fd, int lookup, int path, int size, int open, int64_t rights,
                    int64_t inherited, int flags, int result) {
    return BAD_DESCRIPTOR;
}
void WASI(proc_exit)(int status) { __builtin_trap(); }
