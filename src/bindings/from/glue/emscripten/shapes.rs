//! How the functions of Emscripten's library look once their names are gone, and which exports
//! each calls.
//!
//! A row gives a name, its types and the marks that its [outline](super::outline) must have. Marks
//! are what minifiers keep: messages, constants, standard properties and the use of parameters.
//!
//! | mark | holds if |
//! | --- | --- |
//! | `text` | the function's outline has the text |
//! | `~text`, `~~text`, `~~~text` | it does, or that of something one, two or three steps away |
//! | `=text` | the outline is the text |
//! | `<N` | it has fewer than N nodes |
//! | `a¦b` | either holds |
//! | `!a` | that does not hold |
//!
//! An import gets a name only if the rows that fit it agree.

use super::outline::Surroundings;

/// (name, types with the result first, marks). `*` is any type.
type Row = (&'static str, &'static str, &'static [&'static str]);

pub const INVOKE: &str = "invoke_";
pub const FIND_CATCH: &str = "__cxa_find_matching_catch_";

const ABORTS: &str = "~\"Aborted(¦~\"abort(";
const EXITS: &str = "~Program terminated with exit(";
const CATCHES_ERRNO: &str =
    "\"ErrnoError\"¦(catch _ (if (|| (== (typeof¦(catch _ (if (|| (=== (typeof¦(instanceof _ (.";
const SYSCALL: &str = "(return (neg (.";
const NO_SYSCALL: &str = "!(return (neg (.";
const READS_PATH: &str = "~~(.fromCharCode String)¦~~(.decode ";
const READS_NO_PATH: &str = "!~~(.fromCharCode String)¦~~(.decode ";
const WRITES_STAT: &str = "~ 4096)";
const FOLLOWS_NO_LINK: &str = "(.lstat ¦~(call @ $0 true)¦(call @ _ true)";
const FOLLOWS_LINKS: &str = "!(.lstat ¦~(call @ $0 true)¦(call @ _ true)";
const NEW_HEADER: &str = "(new @ $0)";
const ADDS_TYPE: &str = "~~~Cannot register type '";
const WAITS_FOR_TYPES: &str = "~Mismatched type converter count";
const TAKES_FUNCTION: &str = "~unknown function pointer with signature";
const PUBLISHES: &str = "~Cannot register public name";
const LOOKS_UP_TYPES: &str = "~~\"parameter ";
const VALUE: &str = "(call toValue ";
const NO_VALUE: &str = "!toValue";
const HANDLE: &str = "(call toHandle ";

#[rustfmt::skip]
const C: &[Row] = &[
    ("abort", "v", &[ABORTS, "<6", "(call @ \"\")¦(call @)¦native code called abort"]),
    ("__assert_fail", "viiii", &["\"Assertion failed: "]),
    ("emscripten_resize_heap", "ii", &["(.length heap)", "~~(.grow ¦~\"OOM\"¦~Cannot enlarge memory"]),
    ("emscripten_resize_heap", "ii", &["<8", "~(call @ \"OOM\")"]),
    ("emscripten_get_heap_max", "i", &["=(return (.length heap))¦~(return (.length heap))", "<4"]),
    ("emscripten_memcpy_big", "viii iiii", &["(call (.copyWithin heap) $0 $1 (+ $1 $2))", "<14"]),
    ("emscripten_date_now", "d", &["=(return (call (.now Date)))¦=(.now Date)"]),
    ("emscripten_get_now", "d", &["(call (.now performance))¦(.hrtime process)", "<40"]),
    ("clock_time_get", "iiji iiiii", &["(return 28)", "~(.now Date)", "~(.now performance)"]),
    ("random_get", "iii", &["~~~(.getRandomValues ¦~~~(.randomFillSync ", "(return 0)¦ 0))", "<50", READS_NO_PATH]),
    ("_emscripten_runtime_keepalive_clear", "v", &["(= @ false) (= @ 0)", "<9"]),
    ("_setitimer_js", "iid", &["clearTimeout", "setTimeout"]),
    ("emscripten_sleep", "vi", &["~setTimeout", "(params _) (return (call @ _ $0))¦(call setTimeout _ $0)", "<24"]),
    ("proc_exit", "vi", &[EXITS, "!~export", "(new @ $0)"]),
    ("exit", "vi", &[EXITS, "~export", "(new @ $0)"]),
    ("exit", "vi", &["~~Program terminated with exit(", "!(new @ $0)", "(= @ $0)¦<5", "(call @ $0)", "!false", "<40"]),
    ("environ_sizes_get", "iii", &["~\"web_user\"", "(>> $0 2)) (.length "]),
    ("environ_get", "iii", &["~\"web_user\"", "!(>> $0 2)) (.length "]),
    ("_localtime_js", "vii vji viii iji iiii", &["(.getSeconds ", "(.getTimezoneOffset ", "!(.setTime "]),
    ("_gmtime_js", "vii vji viii iji iiii", &["(.getUTCSeconds "]),
    ("_mktime_js", "ji ii", &["(.getSeconds ", "(.setTime "]),
    ("_timegm_js", "ji ii", &["(.UTC Date)", "(.getUTCDay ", "!(.getUTCSeconds "]),
    ("_tzset_js", "viii viiii", &["~(.getTimezoneOffset ", "~(.max Math)", "!~(.getSeconds "]),
    ("strftime", "iiiii", &["(%c: "]),
    ("strftime_l", "iiiiii", &["~(%c: "]),
    ("getTempRet0", "i", &["=(return cell)¦~(return cell)", "<4"]),
    ("setTempRet0", "vi", &["~(= cell $0)", "<6"]),
    ("__call_sighandler", "vii", &["(call (call @ $0) $1)¦(call (call (.get export) $0) $1)", "~(.get export)", "<10"]),
    ("emscripten_asm_const_int", "iiii", &["~(index @ $0)", "~~ 105)"]),
];

#[rustfmt::skip]
const FILES: &[Row] = &[
    // Without a file system, it prints each line and cannot seek.
    ("fd_write", "iiiii", &["~= _ 10)¦~= $1 10)", "(+= $1 8)¦(* _ 8)", "~(.push ", "!(catch "]),
    ("fd_seek", "iijii iiiiii", &[" 70)", "~ 2097152)¦~ 9007199254740992)", "<30"]),
    ("fd_write", "iiiii", &[CATCHES_ERRNO, NO_SYSCALL, "~(.write "]),
    ("fd_read", "iiiii", &[CATCHES_ERRNO, NO_SYSCALL, "~(.read "]),
    ("fd_pwrite", "iiiiji iiiiiii", &[CATCHES_ERRNO, NO_SYSCALL, "~(.write "]),
    ("fd_pread", "iiiiji iiiiiii", &[CATCHES_ERRNO, NO_SYSCALL, "~(.read "]),
    ("fd_seek", "iijii iiiiii", &[CATCHES_ERRNO, NO_SYSCALL, "(.position "]),
    ("fd_close", "ii", &[CATCHES_ERRNO, NO_SYSCALL, "~(.close "]),
    ("fd_sync", "ii", &[CATCHES_ERRNO, NO_SYSCALL, "(.fsync "]),
    ("fd_fdstat_get", "iii", &[CATCHES_ERRNO, NO_SYSCALL, "(.tty ¦ 7 4)"]),
    ("__syscall_openat", "iiiii", &[SYSCALL, READS_PATH, "(.fd (call ", " $3)"]),
    ("__syscall_fcntl64", "iiii", &[SYSCALL, "(case 3 (return (.flags "]),
    ("__syscall_ioctl", "iiii", &[SYSCALL, "(case 21505", "(case 21519"]),
    ("__syscall_fstat64", "iii", &[SYSCALL, WRITES_STAT, "!(if $0 (call @ heap $0) \"\")", "!~(.fromCharCode String)¦~(.decode ¦~(if $0 (call @ heap $0"]),
    ("__syscall_stat64", "iii", &[SYSCALL, WRITES_STAT, "~(if $0 (call @ heap $0¦~(.fromCharCode String)¦~(.decode ", FOLLOWS_LINKS]),
    ("__syscall_lstat64", "iii", &[SYSCALL, WRITES_STAT, READS_PATH, FOLLOWS_NO_LINK]),
    ("__syscall_newfstatat", "iiiii", &[SYSCALL, "(& $3 256)", "(& $3 4096)"]),
    ("__syscall_faccessat", "iiiii", &[SYSCALL, "~(& $2 -8)¦~(& $1 -8)", "~\"x\""]),
    ("__syscall_getcwd", "iii", &[SYSCALL, "(return -68)¦ -68 "]),
    ("__syscall_chdir", "ii", &[SYSCALL, READS_PATH, "(.chdir ¦\"x\""]),
    ("__syscall_mkdirat", "iiii", &[SYSCALL, "(.mkdir ¦~ 16384)", "~(.mknod ¦~~(.mkdir ¦~ 1023)", "! 512)", "!(& $2 61440)"]),
    ("__syscall_unlinkat", "iiii", &[SYSCALL, "= $2 512)"]),
    ("__syscall_rmdir", "ii", &[SYSCALL, READS_PATH, "~(.rmdir "]),
    ("__syscall_renameat", "iiiii", &[SYSCALL, "~(.rename "]),
    ("__syscall_readlinkat", "iiiii", &[SYSCALL, "~(.readlink ", "~(.min Math) $3"]),
    ("__syscall_symlinkat", "iiii", &[SYSCALL, READS_PATH, "~(.symlink "]),
    ("__syscall_symlink", "iii", &[SYSCALL, READS_PATH, "~(.symlink "]),
    ("__syscall_utimensat", "iiiii", &[SYSCALL, "(+= $2 16)¦(+= $2 8)", " 1000)"]),
    ("__syscall_getdents64", "iiii", &[SYSCALL, " 280)"]),
    ("__syscall_ftruncate64", "iij iiii", &[SYSCALL, READS_NO_PATH, "(.ftruncate ¦~(size: "]),
    ("__syscall_chmod", "iii", &[SYSCALL, READS_PATH, "(.chmod ¦~~ 4095)"]),
    ("__syscall_fchmod", "iii", &[SYSCALL, READS_NO_PATH, "(.fchmod ¦~~ 4095)"]),
    ("__syscall_fchown32", "iiii", &[SYSCALL, READS_NO_PATH, "(.fchown ¦(object (timestamp: "]),
    ("_mmap_js", "iiiiijii iiiiiiiii iiiiiiii", &[SYSCALL, "(.mmap ¦~ 2097155)", "!~(.slice heap)"]),
    ("_munmap_js", "iiiiiij iiiiiiii iiiiiii", &[SYSCALL, "(& $2 2)", "~(.slice heap)"]),
    ("_msync_js", "iiiiiij iiiiiiii iiiiiii", &[SYSCALL, "!(& $2 2)", "~(.slice heap)"]),
];

#[rustfmt::skip]
const EXCEPTIONS: &[Row] = &[
    (INVOKE, "*", &["(try ", "(call export 1 0)", "(throw _)"]),
    ("_emscripten_throw_longjmp", "v", &["=(throw Infinity)¦=(throw \"longjmp\")¦=(throw (new @))"]),
    ("__cxa_throw", "viii", &[NEW_HEADER, "~(- $0 24)¦~(- _ 24)¦~(- $0 16)", " $1 $2)¦ $2)"]),
    ("__cxa_allocate_exception", "ii", &["=(return (+ (call export (+ $0 24)) 24))¦=(return (+ (call export (+ $0 16)) 16))"]),
    ("__cxa_free_exception", "vi", &["(call export (.", NEW_HEADER, "!throw", "<16"]),
    ("__cxa_begin_catch", "ii", &[NEW_HEADER, "(.push @)", "!(loop "]),
    ("__cxa_end_catch", "v", &["(call export 0", "(.pop @)"]),
    ("__cxa_rethrow", "v", &["no exception to throw"]),
    ("__resumeException", "vi", &["(= @ $0)¦(= @ (new @ $0))", "~(throw ", "<20", "!~Program terminated", "!(call @ $0) (call"]),
    (FIND_CATCH, "*", &["~(loop ", "~(new @ _)", "~~ 16)", "~(call export _ _ ¦~(call export _ $0 ", "!(throw "]),
    ("llvm_eh_typeid_for", "ii", &["=(return $0)"]),
    ("__cxa_uncaught_exceptions", "i", &["=(return counter)"]),
];

#[rustfmt::skip]
const EMBIND: &[Row] = &[
    ("_embind_register_void", "vii", &[ADDS_TYPE, ": true) (name: ", "!Cannot pass"]),
    ("_embind_register_bool", "viiii viiiii", &[ADDS_TYPE, "(! (! _))", "(if _ $2 $3)¦(if _ $3 $4)"]),
    ("_embind_register_integer", "viiiii", &[ADDS_TYPE, "(- 32 (* $2 8))"]),
    ("_embind_register_bigint", "viiijj", &[ADDS_TYPE]),
    ("_embind_register_float", "viii", &[ADDS_TYPE, "~invalid float width¦~Unknown float type"]),
    ("_embind_register_memory_view", "viii", &[ADDS_TYPE, "(array Int8Array Uint8Array Int16Array "]),
    ("_embind_register_std_string", "vii", &["Cannot pass non-string to std::string"]),
    ("_embind_register_std_wstring", "viii", &["Cannot pass non-string to C++ string type"]),
    ("_embind_register_emval", "vi", &[ADDS_TYPE, "<8", "~toValue"]),
    ("_embind_register_emval", "vii", &[ADDS_TYPE, "(name: ", "toValue"]),
    // A user's own name for `val` looks the same, and is told apart when it is registered.
    ("_embind_register_optional", "vii", &[ADDS_TYPE, "<10", "~~toValue"]),
    ("_embind_register_user_type_definition", "viii", &[ADDS_TYPE, "<10", "~~toValue"]),
    ("_embind_register_enum", "viiii viiiii", &[ADDS_TYPE, PUBLISHES, "(.values "]),
    ("_embind_register_enum_value", "viii", &["$0 \"enum\")"]),
    ("_embind_register_constant", "viid", &[WAITS_FOR_TYPES]),
    ("_embind_register_function", "*", &["\"Cannot call ", PUBLISHES]),
    ("_embind_register_class", "*", &["\"Cannot construct ", PUBLISHES]),
    ("_embind_register_class_constructor", "*", &["Cannot register multiple constructors"]),
    ("_embind_register_class_function", "*", &["\"Cannot call ", WAITS_FOR_TYPES, "(- $2 2)"]),
    ("_embind_register_class_class_function", "*", &["\"Cannot call ", WAITS_FOR_TYPES, "(- $2 1)", "(.constructor "]),
    ("_embind_register_class_property", "viiiiiiiiii", &["\"Cannot access ", WAITS_FOR_TYPES]),
    ("_embind_register_class_class_property", "viiiiiiii", &["\"Cannot access ", WAITS_FOR_TYPES]),
    ("_embind_register_smart_ptr", "viiiiiiiiiiii", &[TAKES_FUNCTION, WAITS_FOR_TYPES, "(new @ "]),
    ("_embind_register_iterable", "viiii", &[WAITS_FOR_TYPES, "~(.iterator Symbol)"]),
    ("_embind_register_value_object", "viiiiii viiiiiiii", &[TAKES_FUNCTION, "(= (index @ $0) (object (name: ", "!(elements: "]),
    ("_embind_register_value_array", "viiiiii viiiiiiii", &[TAKES_FUNCTION, "(= (index @ $0) (object (name: ", "(elements: "]),
    ("_embind_register_value_object_field", "viiiiiiiiii", &[TAKES_FUNCTION, "(index @ $0))) (object "]),
    ("_embind_register_value_array_element", "viiiiiiiii", &[TAKES_FUNCTION, "(index @ $0))) (object "]),
    ("_embind_finalize_value_object", "vi", &["Missing field"]),
    ("_embind_finalize_value_array", "vi", &["Incorrect number of tuple elements"]),
    ("_embind_create_inheriting_constructor", "iiii", &["notifyOnDestruction"]),
];

#[rustfmt::skip]
const VAL: &[Row] = &[
    ("_emval_incref", "vi", &["(> $0 4)¦(> $0 9)", "(+= ", "<16"]),
    ("_emval_decref", "vi", &["(> $0 4)¦(> $0 9)¦(>= $0 (.", "(-- ", "~(.push ¦<20"]),
    ("_emval_run_destructors", "vi", &["toValue¦(.value (index @ $0))", "~(.pop ", "~(-- ", "!(-- ", "<20"]),
    ("_emval_register_symbol", "vi", &["(= (index @ $0) (call @ $0))", "~(loop ", "<10"]),
    ("_emval_new_array", "i", &["=(return (call toHandle (array)))"]),
    ("_emval_new_object", "i", &["=(return (call toHandle (object)))"]),
    ("_emval_new_cstring", "ii", &["(call toHandle (call @ $0))", "<8", "~(index @ $0)", "!~~ 1023)"]),
    ("_emval_new_u8string", "ii", &["(call toHandle (call @ $0))¦(call toHandle (if $0 (call @ heap $0) \"\"))", "<12", "~~ 1023)¦~(call (.decode @) (call (.subarray heap) $0", "!~(/ $1 2)"]),
    ("_emval_new_u16string", "ii", &["(call toHandle (call @ $0))", "<8", "~(/ $1 2)"]),
    ("_emval_new_array_from_memory_view", "ii", &[VALUE, HANDLE, " Array (.length "]),
    ("_emval_array_to_memory_view", "vii", &[VALUE, "(.set ", "<20"]),
    ("_emval_get_global", "ii", &[HANDLE, NO_VALUE, "~globalThis¦~\"return this\"", "(index "]),
    ("_emval_get_module_property", "ii", &["(call toHandle (index @ ", NO_VALUE, "!~globalThis"]),
    ("_emval_get_property", "iii", &[VALUE, "(call toHandle (index ", "<22"]),
    ("_emval_set_property", "viii", &[VALUE, "(= (index ", "<26"]),
    ("_emval_take_value", "iii", &["\"_emval_take_value\""]),
    ("_emval_as", "diii", &["\"emval::as\""]),
    ("_emval_as_int64", "jii", &["\"emval::as\""]),
    ("_emval_equals", "iii", &[VALUE, "(== ", "<20"]),
    ("_emval_strictly_equals", "iii", &[VALUE, "(=== ", "<20"]),
    ("_emval_greater_than", "iii", &[VALUE, "(> $0 $1)¦(> (call toValue $0)¦(> (= $0 ", "<20"]),
    ("_emval_less_than", "iii", &[VALUE, "(< $0 $1)¦(< (call toValue $0)¦(< (= $0 ", "<20"]),
    ("_emval_instanceof", "iii", &[VALUE, "(instanceof ", "<20"]),
    ("_emval_in", "iii", &[VALUE, "(in ", "<20"]),
    ("_emval_delete", "iii", &[VALUE, "(delete ", "<20"]),
    ("_emval_not", "ii", &[VALUE, "(! ", "<12"]),
    ("_emval_typeof", "ii", &[VALUE, "(call toHandle (typeof ", "<14"]),
    ("_emval_is_number", "ii", &[VALUE, "(typeof ", "\"number\"", "<14"]),
    ("_emval_is_string", "ii", &[VALUE, "(typeof ", "\"string\"", "<14"]),
    ("_emval_throw", "ii", &[VALUE, "(throw "]),
    ("_emval_iter_begin", "ii", &[VALUE, HANDLE, "(.iterator Symbol)"]),
    ("_emval_iter_next", "ii", &[VALUE, HANDLE, "(.next ", "(.done "]),
    ("_emval_get_method_caller", "iii", &[LOOKS_UP_TYPES, "\"_$¦(.shift "]),
    ("_emval_get_method_caller", "iiii", &[LOOKS_UP_TYPES, "(.shift "]),
    ("_emval_create_invoker", "iiii", &[LOOKS_UP_TYPES, "(unpack ", "(.bind ", "!(.shift "]),
    ("_emval_invoke", "diiiii", &["(call (index @ $0) $1 $2 $3 $4)", NO_VALUE, "<18"]),
    ("_emval_invoke_i64", "jiiiii", &["(call (index @ $0) $1 $2 $3 $4)", NO_VALUE, "<18"]),
    ("_emval_call_method", "diiiii", &["(call toValue $1)", "(index @ $0)"]),
    ("_emval_call_void_method", "viiii", &["(call toValue $1)", "(index @ $0)", " null $3)"]),
    ("_emval_call", "diiii", &["(call toValue $1)", "(index @ $0)", " null "]),
    ("_emval_call", "iiiii", &["(call toValue $0)", LOOKS_UP_TYPES, "(.apply ", "!(index @ $1)"]),
    ("_emval_new", "iiiii", &["(call toValue $0)", LOOKS_UP_TYPES, "(index @ $1)"]),
];

/// The exports that a function calls and that no name may be left for: (its name, or the start of
/// that; the export's type; the most steps away; the export's name). The nearest is meant.
#[rustfmt::skip]
pub const CALLEES: &[(&str, &str, usize, &str)] = &[
    (INVOKE, "vii", 0, "setThrew"),
    (INVOKE, "i", 1, "emscripten_stack_get_current"),
    (INVOKE, "vi", 1, "_emscripten_stack_restore"),
    (FIND_CATCH, "iiii", 1, "__cxa_can_catch"),
    (FIND_CATCH, "vi", 2, "_emscripten_tempret_set"),
    ("__cxa_allocate_exception", "ii", 0, "malloc"),
    ("__cxa_free_exception", "vi", 0, "free"),
    ("__cxa_throw", "vi", 0, "__cxa_increment_exception_refcount"),
    ("__cxa_begin_catch", "vi", 0, "__cxa_increment_exception_refcount"),
    ("__cxa_begin_catch", "ii", 0, "__cxa_get_exception_ptr"),
    ("__cxa_begin_catch", "ii", 1, "__cxa_is_pointer_type"),
    ("__cxa_end_catch", "vii", 0, "setThrew"),
    ("_embind_register_std_string", "ii", 0, "malloc"),
    ("_embind_register_std_string", "vi", 0, "free"),
    ("_tzset_js", "ii", 2, "malloc"),
    ("_mktime_js", "vi", 1, "_emscripten_tempret_set"),
    ("_timegm_js", "vi", 1, "_emscripten_tempret_set"),
    ("exit", "v", 1, "__funcs_on_exit"),
    ("exit", "ii", 2, "fflush"),
];

/// The names whose rows fit a function of this type.
pub fn names(ty: &str, function: &Surroundings) -> Vec<&'static str> {
    let fits = |(_, types, marks): &&Row| {
        types.split(' ').any(|it| it == ty || it == "*")
            && marks.iter().all(|mark| holds(mark, function))
    };
    let rows = [C, FILES, EXCEPTIONS, EMBIND, VAL].into_iter().flatten();
    let mut names = Vec::from_iter(rows.filter(fits).map(|row| row.0));
    names.dedup();
    names
}

fn holds(mark: &str, function: &Surroundings) -> bool {
    if let Some(mark) = mark.strip_prefix('!') {
        return !holds(mark, function);
    }
    let own = || function.0[0].iter();
    mark.split('¦').any(|mark| {
        if let Some(Ok(limit)) = mark.strip_prefix('<').map(str::parse::<usize>) {
            return own().all(|it| it.nodes < limit);
        }
        // An outline starts with a bracket or a parameter, and `= $2` is the end of an operator.
        if let Some(text) = mark.strip_prefix('=').filter(|it| !it.starts_with(' ')) {
            return own().all(|it| it.text == text);
        }
        let text = mark.trim_start_matches('~');
        function.has(mark.len() - text.len(), text)
    })
}
