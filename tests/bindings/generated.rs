//! Generates the crates of `workspace/` with the real tool, and puts them through Cargo.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;

const TOOL: &str = env!("CARGO_BIN_EXE_cargo-wasm-native");

static WORKSPACE: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bindings/workspace");
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bindings");
    for entry in walkdir::WalkDir::new(&source) {
        let entry = entry.unwrap();
        let copy = root.join(entry.path().strip_prefix(&source).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(copy).unwrap(),
            false => _ = fs::copy(entry.path(), copy).unwrap(),
        }
    }
    fs::write(root.join("wasm/lengths.wat"), names_of_every_length()).unwrap();
    fs::write(
        root.join("wasm/shadows.wat"),
        names_that_the_templates_use(),
    )
    .unwrap();
    for name in ["checked.wat", "older_files.wat"] {
        let original = source.join("../../projects/emscripten").join(name);
        fs::copy(original, root.join("wasm").join(name)).unwrap();
    }
    // The user's own style must not apply to generated crates.
    fs::write(root.join("rustfmt.toml"), "hard_tabs = true\n").unwrap();
    succeeds(
        Command::new(TOOL)
            .current_dir(&root)
            .env_remove("CARGO_TARGET_DIR"),
    );
    root
});

/// Brings each kind of generated line to every width around those at which rustfmt breaks it.
fn names_of_every_length() -> String {
    let (mut imports, mut exports) = (String::new(), String::new());
    for length in 1..=90 {
        let (name, values) = ("n".repeat(length), " i32".repeat(length % 19));
        writeln!(
            imports,
            r#"(import "m{name}" "f" (func)) (import "env" "{name}" (func (param i32)))"#
        )
        .unwrap();
        writeln!(
            exports,
            r#"(func (export "f{name}") (param i32) (result i32) unreachable)"#
        )
        .unwrap();
        writeln!(
            exports,
            r#"(func (export "p{length}") (param ${name} i32) (param i64))"#
        )
        .unwrap();
        writeln!(
            exports,
            r#"(global (export "g{name}") (mut funcref) (ref.null func))"#
        )
        .unwrap();
        if length <= 19 {
            writeln!(
                imports,
                r#"(import "env" "v{length}" (func (param{values}) (result{values})))"#
            )
            .unwrap();
            writeln!(
                exports,
                r#"(func (export "takes{length}") (param{values}))"#
            )
            .unwrap();
            writeln!(
                exports,
                r#"(func (export "gives{length}") (result{values}) unreachable)"#
            )
            .unwrap();
        }
    }
    format!("(module {imports} {exports})")
}

/// Names an import module, an export and a parameter after each word of the generated code.
fn names_that_the_templates_use() -> String {
    let templates = Path::new(env!("CARGO_MANIFEST_DIR")).join("templates");
    let files = fs::read_dir(templates.join("binding"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let texts = files
        .chain([templates.join("runtime/src/lib.rs")])
        .map(|path| fs::read_to_string(path).unwrap());
    let text: String = texts.collect();
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let (mut imports, mut exports) = (String::new(), String::new());
    for word in BTreeSet::from_iter(words) {
        if word.starts_with(char::is_uppercase) {
            writeln!(imports, r#"(import "{word}" "f" (func))"#).unwrap();
        } else if word.starts_with(char::is_lowercase) {
            writeln!(
                exports,
                r#"(func (export "{word}") (param ${word} i32) (param i32))"#
            )
            .unwrap();
        }
    }
    format!(
        r#"(module {imports} (import "wasi_snapshot_preview1" "proc_exit" (func (param i32)))
            (memory (export "heap memory") 1) (table (export "function table") 1 funcref)
            (func (export "_start")) (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) unreachable)
            {exports})"#
    )
}

fn cargo(args: &str) -> Command {
    let mut command = Command::new(crate::cross_tools::own_cargo());
    command.args(args.split(' ')).current_dir(&*WORKSPACE);
    command
        .env("WASM_NATIVE_TOOL", TOOL)
        .env_remove("CARGO_TARGET_DIR")
        .env("CARGO_INCREMENTAL", "0");
    command
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&stdout),
        String::from_utf8_lossy(&stderr),
    );
    assert!(status.success(), "{command:?}\n{stdout}\n{stderr}");
    stdout.into_owned()
}

fn generated_packages() -> Vec<String> {
    let metadata = cargo_metadata::MetadataCommand::new()
        .current_dir(&*WORKSPACE)
        .no_deps()
        .exec()
        .unwrap();
    let names = metadata
        .packages
        .into_iter()
        .map(|package| package.name.to_string());
    names
        .filter(|name| name != "user")
        .map(|name| format!("--package={name}"))
        .collect()
}

#[test]
fn a_users_tests_pass() {
    let report = succeeds(&mut cargo("test --test through"));
    assert!(report.contains("test threads::eight_threads"), "{report}");
    print!("{report}");
}

#[test]
fn misuse_does_not_compile() {
    for example in ["borrows", "types"] {
        let source = fs::read_to_string(WORKSPACE.join(format!("examples/{example}.rs"))).unwrap();
        let marked = |(line, text): (usize, &str)| {
            Some((line + 1, format!("E{}", text.split_once("// E")?.1)))
        };
        let expected: BTreeSet<_> = source.lines().enumerate().filter_map(marked).collect();

        let output = cargo(&format!("build --example {example} --message-format json"))
            .output()
            .unwrap();
        let (mut found, mut report) = (BTreeSet::new(), String::from_utf8(output.stderr).unwrap());
        for message in Message::parse_stream(&output.stdout[..]) {
            if let Message::CompilerMessage(message) = message.unwrap()
                && let error = message.message
                && error.level == DiagnosticLevel::Error
                && let Some(span) = error.spans.iter().find(|span| span.is_primary)
            {
                found.insert((
                    span.line_start,
                    error.code.map_or(String::new(), |code| code.code),
                ));
                report += &error.rendered.unwrap_or_default();
            }
        }
        assert_eq!(found, expected, "{report}");
    }
}

#[test]
#[cfg_attr(target_env = "msvc", ignore = "a program holds no symbols there")]
fn a_program_links_only_the_runtime_that_it_uses() {
    // Parts of the names of functions for deadlines, interruption, exceptions, printing their
    // values, shared memories and imported items.
    let optional = [
        "keep_time",
        "interrupt_followers",
        "find_handler",
        "flt2dec",
        "wait5Queue",
        "add_table",
        "add_by_lines",
        "left_by",
    ];
    succeeds(&mut cargo("build --example lean --example full"));
    let linked = |example: &str| {
        let program = WORKSPACE.join("target/debug/examples").join(example);
        let program = fs::read(program.with_extension(std::env::consts::EXE_EXTENSION)).unwrap();
        let text = String::from_utf8_lossy(&program);
        Vec::from_iter(optional.into_iter().filter(|name| text.contains(name)))
    };
    assert_eq!(linked("full"), optional);
    assert_eq!(linked("lean"), [""; 0]);
}

#[test]
fn rustfmt_changes_nothing() {
    succeeds(cargo("fmt --check").args(generated_packages()));
}

#[test]
fn clippy_finds_nothing() {
    succeeds(cargo("clippy").args(generated_packages()).args([
        "--",
        "-Dwarnings",
        "-Dclippy::undocumented_unsafe_blocks",
    ]));
}

#[test]
fn rustdoc_finds_nothing() {
    succeeds(
        cargo("doc --no-deps")
            .args(generated_packages())
            .env("RUSTDOCFLAGS", "-Dwarnings"),
    );
}
