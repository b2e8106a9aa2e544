//! Emscripten's imports, and the methods in `templates/emscripten` that stand for them.
//!
//! A type is written as in Emscripten, result first: `v` nothing, `i` an `i32`, `d` an `f64`,
//! `j` an `i64` or its two halves. Our own letters are `J` for an `i64` alone, `a` for an address
//! of either width and `u` for an unsigned `i32` that later became a `j`. A name has a row for
//! each type that it has had.

/// (name, type, method of `Guest`)
type Row = (&'static str, &'static str, &'static str);

/// Those that ask nothing of the host.
#[rustfmt::skip]
pub const SELF_CONTAINED: &[Row] = &[
    ("emscripten_resize_heap", "ia", "resize_heap"),
    ("emscripten_get_heap_max", "i", "heap_max_32"),
    ("emscripten_get_heap_max", "J", "heap_max_64"),
    ("emscripten_notify_memory_growth", "va", "notify_memory_growth"),
    ("emscripten_memcpy_big", "iiii", "memcpy_returning"),
    ("emscripten_memcpy_big", "vaaa", "memcpy"),
    ("emscripten_memcpy_js", "vaaa", "memcpy"),
    ("_emscripten_memcpy_js", "vaaa", "memcpy"),

    ("abort", "v", "abort"),
    ("_abort_js", "v", "abort"),
    ("__assert_fail", "vaaia", "assert_fail"),
    ("__handle_stack_overflow", "va", "stack_overflow"),
    ("__call_sighandler", "vii", "call_signal_handler"),
    ("_setitimer_js", "iid", "set_timer"),
    ("_emscripten_runtime_keepalive_clear", "v", "clear_keepalive"),
    ("system", "ii", "system"),
    ("_emscripten_system", "ii", "system_call"),
    ("emscripten_has_asyncify", "i", "zero"),
    ("emscripten_num_logical_cores", "i", "one"),
    ("__syscall_getuid32", "i", "zero"),
    ("__syscall_geteuid32", "i", "zero"),
    ("__syscall_getgid32", "i", "zero"),
    ("__syscall_getegid32", "i", "zero"),
    ("getTempRet0", "i", "get_temp_ret0"),
    ("setTempRet0", "vi", "set_temp_ret0"),

    ("emscripten_date_now", "d", "date_now"),
    ("_emscripten_date_now", "d", "date_now"),
    ("emscripten_get_now", "d", "now"),
    ("emscripten_get_now_res", "d", "now_resolution"),
    ("_emscripten_get_now_is_monotonic", "i", "one"),
    ("_gmtime_js", "iji", "break_down"),
    ("_gmtime_js", "vji", "break_down_unchecked"),
    ("_gmtime_js", "vii", "break_down_at"),
    ("_localtime_js", "iji", "break_down"),
    ("_localtime_js", "vji", "break_down_unchecked"),
    ("_localtime_js", "vii", "break_down_at"),
    ("_mktime_js", "ji", "make_time"),
    ("_timegm_js", "ji", "make_time"),
    ("_tzset_js", "viiii", "set_zone"),
    ("_tzset_js", "viii", "set_zone_allocating"),
    ("strftime", "iiiii", "strftime"),
    ("strftime_l", "iiiiii", "strftime_l"),

    ("_emscripten_throw_longjmp", "v", "throw_longjmp"),
    ("__cxa_throw", "viii", "throw"),
    ("__cxa_rethrow", "v", "rethrow"),
    ("__cxa_rethrow_primary_exception", "vi", "rethrow_primary"),
    ("__resumeException", "vi", "resume"),
    ("llvm_eh_typeid_for", "ii", "type_id"),
    ("__cxa_begin_catch", "ii", "begin_catch"),
    ("__cxa_get_exception_ptr", "ii", "exception_object"),
    ("__cxa_end_catch", "v", "end_catch"),
    ("__cxa_current_primary_exception", "i", "current_exception"),
    ("__cxa_current_exception_type", "i", "current_exception_type"),
    ("__cxa_uncaught_exceptions", "i", "uncaught_exceptions"),
    ("__cxa_call_unexpected", "vi", "unexpected_exception"),
];

/// Those that need the host's `Wasi`.
pub const WITH_WASI: &[Row] = &[
    ("exit", "vi", "exit"),
    ("getentropy", "iii", "get_entropy"),
    ("_mmap_js", "iiiiijii", "mmap"),
    ("_mmap_js", "iiiiiuii", "mmap"),
    ("fd_seek", "iijii", "fd_seek"),
    ("fd_pread", "iiiiji", "fd_pread"),
    ("fd_pwrite", "iiiiji", "fd_pwrite"),
    ("clock_time_get", "iiji", "clock_time_get"),
];

/// Those that are methods of `Syscall` instead.
pub const SYSCALLS: &[Row] = &[
    ("__syscall_chdir", "ii", "chdir"),
    ("__syscall_chmod", "iii", "chmod"),
    ("__syscall_dup", "ii", "dup"),
    ("__syscall_dup3", "iiii", "dup3"),
    ("__syscall_faccessat", "iiiii", "faccessat"),
    ("__syscall_fadvise64", "iijji", "fadvise64"),
    ("__syscall_fallocate", "iiijj", "fallocate"),
    ("__syscall_fchmod", "iii", "fchmod"),
    ("__syscall_fchmodat2", "iiiii", "fchmodat2"),
    ("__syscall_fchown32", "iiii", "fchown32"),
    ("__syscall_fchownat", "iiiiii", "fchownat"),
    ("__syscall_fcntl64", "iiii", "fcntl64"),
    ("__syscall_fdatasync", "ii", "fdatasync"),
    ("__syscall_fstat64", "iii", "fstat64"),
    ("__syscall_ftruncate64", "iij", "ftruncate64"),
    ("__syscall_getcwd", "iii", "getcwd"),
    ("__syscall_getdents64", "iiii", "getdents64"),
    ("__syscall_ioctl", "iiii", "ioctl"),
    ("__syscall_linkat", "iiiiii", "linkat"),
    ("__syscall_lstat64", "iii", "lstat64"),
    ("__syscall_mkdirat", "iiii", "mkdirat"),
    ("__syscall_newfstatat", "iiiii", "newfstatat"),
    ("__syscall_openat", "iiiii", "openat"),
    ("__syscall_readlinkat", "iiiii", "readlinkat"),
    ("__syscall_renameat", "iiiii", "renameat"),
    ("__syscall_rmdir", "ii", "rmdir"),
    ("__syscall_stat64", "iii", "stat64"),
    ("__syscall_symlink", "iii", "symlink"),
    ("__syscall_symlinkat", "iiii", "symlinkat"),
    ("__syscall_truncate64", "iij", "truncate64"),
    ("__syscall_umask", "ii", "umask"),
    ("__syscall_unlinkat", "iiii", "unlinkat"),
    ("__syscall_utimensat", "iiiii", "utimensat"),
    ("_msync_js", "iiiiiij", "msync"),
    ("_msync_js", "iiiiiiu", "msync"),
    ("_munmap_js", "iiiiiij", "msync"),
    ("_munmap_js", "iiiiiiu", "msync"),
];

/// Imports that other toolchains have too, so they alone do not show that Emscripten was used.
pub const COMMON: &[&str] = &[
    "abort",
    "exit",
    "system",
    "strftime",
    "strftime_l",
    "getentropy",
    "__assert_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_begin_catch",
    "__cxa_end_catch",
];

/// The exports that built-ins call: the current name, then any older one. The runtime searches
/// in this order, so those that every `invoke_*` needs come first.
pub const HELPERS: &[&[&str]] = &[
    &["emscripten_stack_get_current", "stackSave"],
    &["_emscripten_stack_restore", "stackRestore"],
    &["setThrew"],
    &["_emscripten_tempret_set", "setTempRet0"],
    &["__cxa_increment_exception_refcount"],
    &["__cxa_decrement_exception_refcount"],
    &["__cxa_can_catch"],
    &["__cxa_get_exception_ptr"],
    &["__cxa_is_pointer_type"],
    &["emscripten_builtin_memalign"],
    &["malloc"],
    &["free"],
];
