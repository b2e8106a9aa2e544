//! Emscripten's imports, and the methods in `templates/emscripten` that stand for them.
//!
//! A type is written as in Emscripten, result first: `v` nothing, `i` an `i32`, `d` an `f64`,
//! `j` an `i64` or its two halves. Our own letters are `J` for an `i64` alone, `a` for an address
//! of either width and `u` for an unsigned `i32` that later became a `j`. A name has a row for
//! each type that it has had.

use crate::bindings::from::Level;

/// The type in the support crate whose method answers an import.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Guest,
    GuestWithWasi,
    Syscall,
}

/// A table's names and types never change once it is released. A new row goes into the next level.
pub const TABLES: &[(Level, Receiver, &[Row])] = &[
    (Level::First, Receiver::Guest, SELF_CONTAINED),
    (Level::First, Receiver::GuestWithWasi, WITH_WASI),
    (Level::First, Receiver::Syscall, SYSCALLS),
    (Level::Second, Receiver::Guest, SELF_CONTAINED_2),
    (Level::Second, Receiver::GuestWithWasi, WITH_WASI_2),
    (Level::Second, Receiver::Syscall, SYSCALLS_2),
];

/// (name, type, method)
type Row = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const SELF_CONTAINED: &[Row] = &[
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

const WITH_WASI: &[Row] = &[
    ("exit", "vi", "exit"),
    ("getentropy", "iii", "get_entropy"),
    ("_mmap_js", "iiiiijii", "mmap"),
    ("_mmap_js", "iiiiiuii", "mmap"),
    ("fd_seek", "iijii", "fd_seek"),
    ("fd_pread", "iiiiji", "fd_pread"),
    ("fd_pwrite", "iiiiji", "fd_pwrite"),
    ("clock_time_get", "iiji", "clock_time_get"),
];

const SYSCALLS: &[Row] = &[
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
    ("_munmap_js", "iiiiiij", "munmap"),
    ("_munmap_js", "iiiiiiu", "munmap"),
];

#[rustfmt::skip]
const SELF_CONTAINED_2: &[Row] = &[
    ("emscripten_runtime_keepalive_push", "v", "push_keepalive"),
    ("emscripten_runtime_keepalive_pop", "v", "pop_keepalive"),
    ("emscripten_runtime_keepalive_check", "i", "check_keepalive"),
    ("emscripten_exit_with_live_runtime", "v", "exit_with_live_runtime"),
    ("emscripten_performance_now", "d", "now"),
    ("emscripten_sleep", "vi", "sleep"),
    ("segfault", "v", "bad_address"),
    ("alignfault", "v", "bad_alignment"),
    ("__cxa_allocate_exception", "ii", "allocate_exception"),
    ("__cxa_free_exception", "vi", "free_exception"),
    ("__cxa_increment_exception_refcount", "vi", "add_reference"),
    ("__cxa_decrement_exception_refcount", "vi", "drop_reference"),
    ("__throw_exception_with_stack_trace", "vi", "throw_natively"),
];

const WITH_WASI_2: &[Row] = &[
    ("emscripten_force_exit", "vi", "force_exit"),
    ("_emscripten_get_progname", "vii", "program_name"),
    ("_mmap_js", "iiiiiui", "mmap_returning"),
    ("emscripten_out", "va", "out"),
    ("_emscripten_out", "va", "out"),
    ("emscripten_console_log", "va", "out"),
    ("emscripten_outn", "vaa", "out_counted"),
    ("emscripten_err", "va", "err"),
    ("_emscripten_err", "va", "err"),
    ("emscripten_dbg", "va", "err"),
    ("emscripten_console_warn", "va", "err"),
    ("emscripten_console_error", "va", "err"),
    ("emscripten_errn", "vaa", "err_counted"),
];

const SYSCALLS_2: &[Row] = &[
    ("__syscall_fchdir", "ii", "fchdir"),
    ("__syscall_fchmodat", "iiiii", "fchmodat"),
    ("_msync_js", "iiiii", "msync_remembered"),
];

/// What only works by suspending the module, whatever its type. The first is a prefix, for `EM_ASYNC_JS`.
pub const SUSPENDING: &[&str] = &[
    "__asyncjs__",
    "emscripten_fiber_swap",
    "emscripten_idb_clear",
    "emscripten_idb_delete",
    "emscripten_idb_exists",
    "emscripten_idb_load",
    "emscripten_idb_load_blob",
    "emscripten_idb_store",
    "emscripten_idb_store_blob",
    "emscripten_lazy_load_code",
    "emscripten_promise_await",
    "emscripten_promise_await_unchecked",
    "emscripten_scan_registers",
    "emscripten_wget",
    "emscripten_wget_data",
];

/// The exports through which built-ins call a pointer, in a module that keeps its table to itself.
pub const POINTER_CALLS: [&str; 2] = ["dynCall_vi", "dynCall_ii"];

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
    "__cxa_allocate_exception",
    "__cxa_free_exception",
    "__cxa_increment_exception_refcount",
    "__cxa_decrement_exception_refcount",
    "segfault",
    "alignfault",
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
    &["__cxa_free_exception"],
    &["__cpp_exception"],
    &["malloc"],
    &["free"],
];

/// An export's names, as in `HELPERS`, and its type.
pub type Typed = (&'static [&'static str], &'static str);

pub const MAIN: Typed = (&["__main_argc_argv", "main"], "iia");

/// The exports that are called to start a module, to pass it arguments and to end it.
pub const LIFE_CYCLE: &[Typed] = &[
    (&["emscripten_stack_init"], "v"),
    (&["emscripten_stack_get_base"], "a"),
    (&["emscripten_stack_get_end"], "a"),
    (&["__set_stack_limits"], "vaa"),
    (&["_emscripten_stack_alloc", "stackAlloc"], "aa"),
    (&["__funcs_on_exit"], "v"),
    (&["fflush"], "ia"),
];

/// Those of them that every module with stack checks has.
pub const STACK_CHECKS: [&str; 3] = [
    "emscripten_stack_init",
    "emscripten_stack_get_base",
    "emscripten_stack_get_end",
];

/// Those of them that no other toolchain's modules have.
pub const TELLTALES: [&str; 2] = ["emscripten_stack_init", "_emscripten_stack_alloc"];
