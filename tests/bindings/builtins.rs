//! Which imports are built in, and what that may change in a crate's API.

use std::fs;
use std::process::Command;

use cargo_wasm_native::bindings::{self, Config};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::{Interface, Module};

use crate::declarations::generate;

const RESIZE: &str = r#"(import "env" "emscripten_resize_heap" (func (param i32) (result i32)))"#;
const WRITE: &str =
    r#"(import "wasi_snapshot_preview1" "fd_write" (func (param i32 i32 i32 i32) (result i32)))"#;
const EXIT: &str = r#"(import "env" "exit" (func (param i32)))"#;
const ALLOCATE: &str =
    r#"(import "env" "__cxa_allocate_exception" (func (param i32) (result i32)))"#;
const FORCE_EXIT: &str = r#"(import "env" "emscripten_force_exit" (func (param i32)))"#;
const STAT: &str = r#"(import "env" "__syscall_stat64" (func (param i32 i32) (result i32)))"#;
const STACK: &str = r#"(func (export "stackAlloc") (param i32) (result i32) unreachable)"#;
const MAIN: &str = r#"(func (export "main") (param i32 i32) (result i32) unreachable)"#;

fn module(parts: &[&str]) -> String {
    format!(
        r#"(module {} (memory (export "memory") 1))"#,
        parts.concat()
    )
}

fn interface(wat: &str) -> Interface {
    let bytes = wat::parse_str(wat).unwrap();
    Module::parse(&bytes)
        .unwrap()
        .interface(&Options::default())
}

fn config(declaration: &str) -> Config {
    toml::from_str(declaration).unwrap()
}

fn provided(parts: &[&str], declaration: &str) -> Vec<bool> {
    bindings::provided_imports(&interface(&module(parts)), &config(declaration)).unwrap()
}

fn code(parts: &[&str], declaration: &str) -> String {
    let files = generate(&module(parts), declaration, None).unwrap().files;
    files.into_values().collect()
}

#[test]
fn a_later_builtin_keeps_its_method_and_the_host_parameter() {
    assert_eq!(provided(&[RESIZE, ALLOCATE], ""), [true, true]);
    let released = code(&[RESIZE, ALLOCATE], "");
    assert!(released.contains("pub fn new(host: H)") && released.contains("impl Env for () {}"));
    assert!(released.contains("fn cxa_allocate_exception(cx"));
    assert!(code(&[RESIZE, ALLOCATE], "builtins = 2").contains("pub fn new() ->"));
}

#[test]
fn a_later_builtin_adds_no_bound() {
    assert_eq!(provided(&[RESIZE, FORCE_EXIT], ""), [true, false]);
    assert!(!code(&[RESIZE, FORCE_EXIT], "").contains("AsRef<Wasi>"));
    assert_eq!(
        provided(&[RESIZE, FORCE_EXIT], "builtins = 2"),
        [true, true]
    );

    assert_eq!(provided(&[WRITE, FORCE_EXIT], ""), [true, true]);
    assert!(code(&[WRITE, FORCE_EXIT], "").contains("pub trait Env: Sized {"));
    assert!(
        code(&[WRITE, FORCE_EXIT], "builtins = 2").contains("pub trait Env: AsRef<Wasi> + Sized {")
    );
}

#[test]
fn a_common_import_is_a_later_builtin_if_only_later_signs_show_emscripten() {
    assert_eq!(provided(&[WRITE, EXIT, ALLOCATE], ""), [true, false, false]);
    assert_eq!(provided(&[WRITE, EXIT, STACK], ""), [true, true]);
    assert_eq!(provided(&[EXIT, STACK], ""), [false]);
    assert_eq!(provided(&[EXIT, RESIZE], ""), [true, true]);
}

#[test]
fn memories_tables_and_tags_are_provided_but_globals_are_not() {
    let items = r#"(import "a" "t" (table 1 funcref)) (import "a" "u" (table 1 (ref func)))
        (import "a" "g" (global i32)) (import "a" "e" (tag)) (import "a" "m" (memory 1))"#;
    assert_eq!(provided(&[items], ""), [true, false, false, true, true]);
}

#[test]
fn another_type_is_another_function() {
    for (name, ty) in [
        ("abort", "(param i32 i32 i32 i32)"),
        ("invoke_vii", "(param i32 i32)"),
        ("invoke_", "(param i32)"),
        ("invoke_v\\\"", "(param i32)"),
        ("_emscripten_memcpy_js", "(param i32 i64 i32)"),
    ] {
        let import = format!(r#"(import "env" "{name}" (func {ty}))"#);
        assert_eq!(provided(&[RESIZE, &import], ""), [true, false], "{name}");
    }
}

#[test]
fn the_type_picks_the_method() {
    for (name, ty, call) in [
        (
            "_localtime_js",
            "(param i32 i32)",
            "break_down_at(arg0, arg1)",
        ),
        (
            "_localtime_js",
            "(param i64 i32) (result i32)",
            "break_down(arg0, arg1)",
        ),
        (
            "_localtime_js",
            "(param i32 i32 i32)",
            "break_down_unchecked(emscripten::raw::join(arg0, arg1), arg2)",
        ),
        (
            "_mktime_js",
            "(param i32) (result i32)",
            "in_halves(|call| call.make_time(arg0))",
        ),
        (
            "invoke_vii",
            "(param i32 i32 i32)",
            "invoke(arg0, (arg1, arg2))",
        ),
        (
            "invoke_jj",
            "(param i32 i64) (result i64)",
            "invoke(arg0, arg1)",
        ),
        (
            "invoke_jj",
            "(param i32 i32 i32) (result i32)",
            "invoke_through(\"dynCall_jj\", (arg0, arg1, arg2))",
        ),
    ] {
        let import = format!(r#"(import "env" "{name}" (func {ty}))"#);
        assert!(
            code(&[&import], "emscripten = '4.0.0'").contains(&format!("guest.{call}\n")),
            "{call}"
        );
    }
}

#[test]
fn the_c_library_is_inferred_or_asked_for() {
    let old = r#"(import "env" "_localtime_js" (func (param i32 i32)))
        (import "env" "emscripten_date_now" (func (result f64)))"#;
    let recent = r#"(func (export "_emscripten_stack_restore") (param i32))"#;
    for (more, declaration, libc) in [
        (old, "", "Libc::PaddedStat"),
        (old, "emscripten = '3.1.42'", "Libc::Current"),
        (recent, "", "Libc::Current"),
        ("", "emscripten = '3.1.9'", "Libc::Time32"),
    ] {
        assert!(code(&[STAT, more], declaration).contains(libc), "{libc}");
    }
    let errors = generate(&module(&[STAT]), "", None).unwrap_err();
    assert_eq!(errors[0].keys, ["emscripten"]);
    assert_eq!(provided(&[STAT], ""), [true]);
    assert!(toml::from_str::<Config>("emscripten = '3.1'").is_err());
}

#[test]
fn main_gets_run_unless_an_export_has_that_name() {
    let (run, own) = (
        "pub fn run(&mut self) -> Result<ExitStatus",
        r#"(func (export "run"))"#,
    );
    assert!(code(&[WRITE, STACK, MAIN], "").contains(run));
    assert!(!code(&[WRITE, MAIN], "").contains(run));
    assert!(!code(&[WRITE, STACK, MAIN, own], "").contains(run));
    assert!(code(&[WRITE, STACK, MAIN, own], "builtins = 2").contains(run));
}

#[test]
fn a_command_that_imports_nothing_can_be_given_wasi() {
    let start = r#"(func (export "_start"))"#;
    for (parts, expected) in [
        (&[STACK, MAIN][..], true),
        (&[start], true),
        (&[STACK], false),
    ] {
        let interface = interface(&module(parts));
        let is_command = |config| {
            let running = bindings::how_to_run(&interface, &config).unwrap();
            !matches!(running, bindings::Running::NotACommand)
        };
        assert!(!is_command(Config::default()));
        assert_eq!(is_command(Config::for_command(None)), expected);
    }
}

#[test]
fn exports_keeps_what_starts_and_ends_an_emscripten_module() {
    let parts = [
        RESIZE,
        r#"(func (export "__funcs_on_exit")) (func (export "other"))"#,
    ];
    let kept = bindings::kept_exports(&interface(&module(&parts)), &[].into(), &Config::default());
    assert_eq!(Vec::from_iter(kept.unwrap()), ["__funcs_on_exit", "memory"]);
}

#[test]
fn an_export_is_found_by_its_new_name_and_by_its_methods() {
    let interface = interface(&module(&[r#"(func (export "a")) (func (export "type"))
        (global (export "Level") (mut i32) (i32.const 0))"#]));
    let config = config("rename.a = 'ZSTD_reset'\nsignatures.a = 'fn()'");
    for (name, export) in [
        ("ZSTD_reset", Some("a")),
        ("zstd_reset", Some("a")),
        ("zstd_reset_raw", Some("a")),
        ("type", Some("type")),
        ("type_", Some("type")),
        ("set_level", Some("Level")),
        ("reset", None),
    ] {
        assert_eq!(
            bindings::export_called(&interface, &config, name),
            export,
            "{name}"
        );
    }
}

const MINIFIED: &str = r#"(module
    (import "a" "a" (func (param i32) (result i32)))
    (import "a" "b" (func (param i32 i32 i32)))
    (import "a" "c" (func (param i32)))
    (import "w" "proc_exit" (func (param i32)))
    (import "w" "sched_yield" (func (result i32)))
    (memory (export "memory") 1)
    (func (export "d"))
    (func (export "e") (param i32 i32)))"#;

#[test]
fn a_new_name_that_just_misses_a_known_one_is_a_warning() {
    let warnings = |renames: &str| {
        let generated = generate(MINIFIED, &format!("rename = {{ {renames} }}"), None).unwrap();
        let show = |it: bindings::ConfigError| format!("{}: {}", it.keys[1..].join(" "), it.help);
        Vec::from_iter(generated.warnings.into_iter().map(show))
    };
    for (renames, keys, meant) in [
        (
            "'a.a' = 'emscripten_resize_hep'",
            "a.a",
            "emscripten_resize_heap",
        ),
        (
            "a.a = '_emscripten_resize_heap'",
            "a a",
            "emscripten_resize_heap",
        ),
        ("a.b = 'invoke_vi'", "a b", "invoke_vii"),
        ("a.b = '__CXA_throw'", "a b", "__cxa_throw"),
        (
            "a.c = 'wasi_snapshot_preview1.proc_exti'",
            "a c",
            "proc_exit",
        ),
        ("w = 'wasi_snapshot_preview'", "w", "wasi_snapshot_preview1"),
        ("d = '___wasm_call_ctors'", "d", "__wasm_call_ctors"),
        ("a.b = 'invoke_vii', e = '_setThrew'", "e", "setThrew"),
    ] {
        assert_eq!(
            warnings(renames),
            [format!("{keys}: did you mean `{meant}`?")]
        );
    }
    assert!(warnings("a.b = 'emscripten_resize_heap'")[0].contains("the import that you mean"));
    for renames in [
        "a.a = 'emscripten_resize_heap', d = '__wasm_call_ctors', e = 'calloc'",
        "a.a = '__syscall_pipe'",
        "a.b = 'abort'",
        "a.c = 'emscripten_force_exit'",
        "e = '_setThrew'",
    ] {
        assert_eq!(warnings(renames), [""; 0], "{renames}");
    }
}

#[test]
fn so_is_one_for_an_export_that_is_dropped_because_of_it() {
    let generated = generate(MINIFIED, "rename.d = '__wasm_call_ctor'", Some(&["e"])).unwrap();
    assert_eq!(generated.warnings[0].keys, ["rename", "d"]);
}

#[test]
fn the_tool_shows_such_a_warning_at_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = "[workspace]\n[workspace.metadata.wasm-native.dependencies.m]\npath = 'm.wat'\n\
        rename.d = '__wasm_call_ctor'\n";
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.path().join("m.wat"), MINIFIED).unwrap();
    let mut tool = Command::new(env!("CARGO_BIN_EXE_cargo-wasm-native"));
    let output = tool.current_dir(&folder).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{errors}");
    assert!(
        errors.contains("warning: `__wasm_call_ctor` is one letter off"),
        "{errors}"
    );
    assert!(errors.contains("Cargo.toml:4:"), "{errors}");
}
