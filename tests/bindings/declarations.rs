//! What the generator makes of a declaration, and above all of a wrong one.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use cargo_wasm_native::bindings::{self, BindingCrate, Config, ConfigError, Generated, Support};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::Module;

const LIBRARY: &str = r#"(module
    (import "a" "b" (func))
    (memory (export "memory") 1)
    (func (export "_initialize"))
    (func (export "malloc") (param i32) (result i32) unreachable)
    (func (export "free") (param i32))
    (func (export "sine") (param f32) (result f32) unreachable)
    (func (export "parse") (param i32 i32) (result i32) unreachable))"#;

/// As the tool does it, `exports` included.
pub fn generate(
    wat: &str,
    declaration: &str,
    exports: Option<&[&str]>,
) -> Result<Generated, Vec<ConfigError>> {
    let config: Config = toml::from_str(declaration).unwrap();
    let bytes = wat::parse_str(wat).unwrap();
    let module = Module::parse(&bytes).unwrap();
    let mut options = Options::default();
    if let Some(listed) = exports {
        let listed = listed.iter().map(|&name| name.to_owned()).collect();
        options.exports = Some(bindings::kept_exports(
            &module.interface(&options),
            &listed,
            &config,
        )?);
    }
    bindings::binding_crate(&BindingCrate {
        name: "module",
        prefix: "test",
        source: "module.wat",
        interface: &module.interface(&options),
        options: &options,
        config: &config,
    })
}

fn mistakes(wat: &str, declaration: &str, exports: Option<&[&str]>) -> String {
    let errors = generate(wat, declaration, exports)
        .err()
        .unwrap_or_default();
    let show = |error: ConfigError| {
        format!(
            "{}: {}\n  help: {}\n",
            error.keys.join("."),
            error.message,
            error.help
        )
    };
    errors.into_iter().map(show).collect()
}

#[test]
fn each_mistake_has_its_key_its_cause_and_its_fix() {
    let without_free = LIBRARY.replace("\"free\"", "\"other\"");
    let without_memory = LIBRARY.replace("(export \"memory\")", "");
    let signatures = [
        "",
        "(text: &str)",
        "fn(&str) -> u32",
        "fn(Text: &str) -> u32",
        "fn(type: &str) -> u32",
        "fn(text &str) -> u32",
        "fn(text: &str",
        "fn(text: &str) -> u32 { loop {} }",
        "fn(a: u32, a: u32) -> u32",
        "fn(text: &Path) -> u32",
        "fn(text: &mut str) -> u32",
        "fn(a: char, b: u32) -> u32",
        "fn(a: Option<u32>, b: u32) -> u32",
        "fn(a: &[u8; 0], b: u32) -> u32",
        "fn(text: &'static str) -> u32",
        "fn(text: &std::ffi::CStr, b: u32) -> u32",
        "fn(a: &[u8 4], b: u32) -> u32",
        "fn(a: u32 b: u32) -> u32",
        "fn(text: &str) ->",
        "fn(text: &CStr) -> u32",
        "fn(text: &str) -> u64",
        "fn(text: &str) -> &mut u8",
    ];
    let signatures = signatures.map(|text| format!("signatures.parse = {text:?}"));
    let others = [
        (LIBRARY, r#"rename = { prase = "x", zzz = "y" }"#),
        (LIBRARY, r#"rename.b = "x""#),
        (LIBRARY, r#"rename.a.c = "x""#),
        (LIBRARY, r#"rename.sine = "parse""#),
        (LIBRARY, "allocator = {}"),
        (
            LIBRARY,
            r#"allocator = { alloc = "malloc", realloc = "malloc" }"#,
        ),
        (LIBRARY, r#"allocator = { alloc = "maloc", free = "sine" }"#),
        (LIBRARY, r#"allocator.realloc = "malloc""#),
        (&without_memory, r#"allocator.alloc = "malloc""#),
        (
            LIBRARY,
            r#"signatures = { memory = "fn()", _initialize = "fn()", sin = "fn()" }"#,
        ),
        (
            LIBRARY,
            "rename.free = \"f\"\nsignatures = { f = \"fn(a: u32)\", free = \"fn(a: u32)\" }",
        ),
        (
            &without_free,
            r#"signatures.parse = "fn(text: &str) -> u32""#,
        ),
        (
            &without_memory,
            r#"signatures.parse = "fn(a: u32, b: u32) -> &CStr""#,
        ),
    ];
    let cases = others.into_iter().chain(
        signatures
            .iter()
            .map(|declaration| (LIBRARY, declaration.as_str())),
    );
    let mut report = String::new();
    for (wat, declaration) in cases {
        let mistakes = mistakes(wat, declaration, None);
        assert!(!mistakes.is_empty(), "accepted: {declaration}");
        report += &format!("> {}\n{mistakes}\n", declaration.replace('\n', "\n> "));
    }
    report += "> exports = [\"pars\"]\n";
    report += &mistakes(LIBRARY, "", Some(&["pars"]));
    snapbox::assert_data_eq!(report, snapbox::file!["mistakes.txt"].raw());
}

#[test]
fn a_mistake_points_at_its_manifest_line_and_nothing_is_written() {
    for (keys, line, message) in [
        (
            "[workspace.metadata.wasm-native.dependencies.m.signatures]\nparse = \"fn(text: &str)\"",
            5,
            "the signature stands for",
        ),
        ("rename = { sine = 1 }", 4, "expected the new name"),
        (
            "missing-imports = \"ignore\"",
            4,
            "expected `error` or `trap`",
        ),
        ("builtins = 3", 4, "levels 1 and 2, not 3"),
        (
            "allocator = \"malloc\"",
            4,
            "{ alloc = \"malloc\", free = \"free\" }",
        ),
        (
            "allocator = { malloc = \"malloc\" }",
            4,
            "expected one of `alloc`, `realloc`, `free`",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let manifest = format!(
            "[workspace]\n[workspace.metadata.wasm-native.dependencies.m]\npath = \"m.wat\"\n{keys}\n"
        );
        fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.path().join("m.wat"), LIBRARY).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_cargo-wasm-native"))
            .current_dir(&folder)
            .output()
            .unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(
            errors.contains(&format!("Cargo.toml:{line}:")) && errors.contains(message),
            "{errors}"
        );
        assert!(!output.status.success() && !folder.path().join("wasm-native").exists());
    }
}

#[test]
fn no_text_makes_the_signature_parser_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    let tokens: Vec<&str> = "a: b: é & mut [ ] ; 2 u8 u32 str CStr Vec Option < > , ( ) -> -"
        .split(' ')
        .collect();
    for _ in 0..2000 {
        let text: String = (0..random.usize(..8))
            .map(|_| format!("{} ", tokens[random.usize(..tokens.len())]))
            .collect();
        // No such text has a result after its parameters, so each must be refused.
        assert!(generate(LIBRARY, &format!("signatures.sine = 'fn(a: {text}'"), None).is_err());
    }
    for opening in [
        "&", "(", "[", "Vec<", "fn(a: ", "*const ", "fn() -> ", "[u8; -",
    ] {
        for depth in [100, 250, 100_000] {
            let closing = opening
                .replace(|c| !"([".contains(c), "")
                .replace('(', ")")
                .replace('[', "]");
            let text = format!("{}u8{}", opening.repeat(depth), closing.repeat(depth));
            assert!(
                generate(LIBRARY, &format!("signatures.sine = 'fn(a: {text})'"), None).is_err()
            );
        }
    }
}

#[test]
fn exports_keeps_what_the_binding_needs_and_drops_the_rest() {
    let declaration = "rename.sine = 'sin'\nsignatures.parse = 'fn(text: &str) -> bool'";
    let files = generate(LIBRARY, declaration, Some(&[])).unwrap().files;
    let methods = &files["src/exports.rs"];
    assert!(methods.contains("pub fn parse(&mut self, text: &str)") && !methods.contains("fn sin"));
    assert!(files["src/sys.rs"].contains("call_each(instance, &[1])"));
    for name in ["sin", "sine"] {
        let files = generate(LIBRARY, declaration, Some(&[name])).unwrap().files;
        assert!(files["src/exports.rs"].contains("pub fn sin("));
    }
}

#[test]
fn the_binding_calls_a_commands_constructors_only_if_start_is_dropped() {
    let wat = r#"(module (func (export "__wasm_call_ctors")) (func (export "_start")) (func (export "f")))"#;
    for (listed, called) in [("_start", "&[])"), ("f", "&[0])")] {
        let files = generate(wat, "", Some(&[listed])).unwrap().files;
        assert!(files["src/sys.rs"].contains(&format!("call_each(instance, {called}")));
    }
}

#[test]
fn renaming_a_dropped_export_leaves_an_import_module_of_its_name_alone() {
    let wat = r#"(module (import "env" "f" (func)) (func (export "env")))"#;
    let files = generate(wat, "rename.env = 'environment'", Some(&[]))
        .unwrap()
        .files;
    assert!(files["src/imports.rs"].contains("pub trait Env:"));
}

#[test]
fn parameters_take_their_names_from_the_name_section() {
    let wat = r#"(module (func (export "f") (param $srcLen i32) (param i32) (param $7 i32)))"#;
    let files = generate(wat, "", None).unwrap().files;
    assert!(files["src/exports.rs"].contains("f(&mut self, src_len: i32, arg1: i32, arg2: i32)"));
}

#[test]
fn no_support_crate_takes_our_tests_into_a_workspace() {
    for support in Support::ALL {
        for (path, text) in bindings::support_crate(support, "test", &[]) {
            assert!(
                !text.contains("#[test]"),
                "move the tests in {path} to src/tests/"
            );
        }
    }
}

#[test]
fn support_crates_come_only_with_the_imports_that_need_them() {
    let support = |import: &str, declaration: &str| {
        let wat = format!("(module (import {import}) (memory (export \"memory\") 1))");
        generate(&wat, declaration, None).unwrap().support
    };
    let (alone, wasi) = (
        BTreeSet::from([Support::Runtime]),
        BTreeSet::from([Support::Runtime, Support::Wasi]),
    );
    assert_eq!(
        support(
            r#""wasi_snapshot_preview1" "proc_exit" (func (param i32))"#,
            ""
        ),
        wasi
    );
    assert_eq!(
        support(r#""a" "b" (func (param i32))"#, "rename.a.b = 'proc_exit'"),
        wasi
    );
    assert_eq!(
        support(r#""env" "proc_exit" (func (param i32))"#, ""),
        alone
    );
    assert_eq!(
        support(
            r#""wasi_snapshot_preview1" "proc_exit" (func (param i64))"#,
            ""
        ),
        alone
    );
    assert_eq!(support(r#""env" "abort" (func)"#, ""), alone);
    let exit = r#""wasi_snapshot_preview1" "proc_exit" (func (param i32))"#;
    assert_eq!(
        support(exit, "rename.wasi_snapshot_preview1.proc_exit = 'leave'"),
        alone
    );
    let resize = r#""env" "emscripten_resize_heap" (func (param i32) (result i32))"#;
    assert_eq!(
        support(resize, ""),
        BTreeSet::from([Support::Runtime, Support::Wasi, Support::Emscripten])
    );
}

#[test]
fn constructors_that_never_end_are_stopped() {
    let run = |body: &str| {
        let function = format!(r#"(func (export "_initialize") (local i32) {body})"#);
        let text = format!("(module (memory 20) (memory i64 20) {function})");
        let bytes = wat::parse_str(text).unwrap();
        let module = Module::parse(&bytes).unwrap();
        let whole = module.interface(&Options::default());
        let config = toml::from_str("preinitialize = true").unwrap();
        let recipe = bindings::preinitialization(&whole, &whole, &config);
        let mut recipe = recipe.unwrap().unwrap();
        recipe.steps /= 100_000;
        (module.preinitialized(&recipe, |_| ())).map_err(|it| it.to_string())
    };
    let thousand_times = |body: &str| {
        let count = "(local.tee 0 (i32.add (local.get 0) (i32.const 1)))";
        format!("(loop {body} (br_if 0 (i32.ne {count} (i32.const 1000))))")
    };
    let work = "(drop (i32.const 0))".repeat(100);
    for body in [
        "(loop (br 0))".to_owned(),
        "(return_call 0)".to_owned(),
        thousand_times(&work),
        thousand_times("(memory.fill (i32.const 0) (i32.const 0) (i32.const 9999))"),
        thousand_times("(memory.copy 1 1 (i64.const 0) (i64.const 0) (i64.const 9999))"),
    ] {
        let expected = "`_initialize` takes more than 100000 steps, the limit";
        assert_eq!(run(&body).unwrap_err(), expected);
    }
    // As in an interpreter's `switch`, what is skipped is not counted.
    run(&thousand_times(&format!(
        "(block (br_if 0 (i32.const 1)) {work})"
    )))
    .unwrap();
}
