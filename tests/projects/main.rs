//! Whole programs built with the tool: the example workspace, small Emscripten modules of our own,
//! the guide, and real work for published modules.
//!
//! The last two need `CORPUS`, a folder that `tests/corpus/fetch` has filled. Those that take
//! minutes to compile run only with `--include-ignored`. `EMCC` adds a program built by Emscripten.
//! `C_GUESTS=1` adds guests from C and C++, and `LARGE_GUESTS=1`, with `CROSS_RUST`, SQLite and
//! two from Rust.

mod component_guests;
mod corpus;
#[path = "../cross/mod.rs"]
mod cross_tools;
mod guide;
mod npm;
mod serving;
mod sources;
mod workspace;

use std::env;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

use crate::component_guests::languages;
use crate::workspace::Workspace;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn main() {
    let arguments = Arguments::from_args();
    let no_corpus = env::var_os("CORPUS").is_none();
    let mut trials = vec![
        Trial::test("example_workspace", example_workspace),
        Trial::test("emscripten_imports", emscripten_imports),
        Trial::test("embind", embind),
        Trial::test("components", component_guests::check),
        Trial::test("languages::rust_command", languages::rust_command)
            .with_ignored_flag(languages::folder().is_none()),
        Trial::test("languages::interpreters", languages::python_and_javascript)
            .with_ignored_flag(languages::folder().is_none()),
        Trial::test("emscripten_libraries", emscripten_libraries)
            .with_ignored_flag(env::var_os("EMCC").is_none()),
        Trial::test("wasm_bindgen_glue", wasm_bindgen_glue),
        Trial::test("overrides", || package("overrides")?.test()),
        Trial::test("serving", serving::check),
        Trial::test("serving_on_aarch64", serving::check_on_aarch64).with_ignored_flag(true),
        Trial::test("guide", guide::check).with_ignored_flag(no_corpus),
    ];
    trials.extend(sources::trials());
    trials.extend(corpus::trials(&arguments, no_corpus));
    trials.extend(npm::trials(&arguments, no_corpus));
    libtest_mimic::run(&arguments, trials).exit();
}

fn example_workspace() -> Result<(), Failed> {
    let source = Path::new(CHECKOUT).join("example-workspace");
    let example = Workspace::new("example")?;
    example.copy(&source, ".")?;
    let calculator = example.run(&["run", "-p", "calculator"])?;
    assert!(calculator.contains("1389.5812  payment"), "{calculator}");
    let notes = example.run(&["run", "-p", "notes", "--", "pear"])?;
    assert_eq!(
        notes,
        "bread.txt: 4 lines, 39 words, 166 characters\n\
         garden.txt: 3 lines, 22 words, 119 characters\n    \
         Prune the pear tree in February.\n"
    );
    example.test()?;
    example.run(&["clippy", "--all-targets", "--", "-D", "warnings"])?;
    for manifest in ["Cargo.toml", "calculator/Cargo.toml", "notes/Cargo.toml"] {
        let committed = std::fs::read_to_string(source.join(manifest))?;
        let built = std::fs::read_to_string(example.root.join(manifest))?;
        assert_eq!(built, committed, "building changes a fresh clone");
    }
    Ok(())
}

/// A copy of one of the packages beside this file.
fn package(name: &str) -> Result<Workspace, Failed> {
    let source = Path::new(CHECKOUT).join("tests/projects").join(name);
    let package = Workspace::new(name)?;
    package.copy(&source, ".")?;
    package.write("Cargo.toml", std::fs::read(source.join("manifest.toml"))?)?;
    Ok(package)
}

fn emscripten_imports() -> Result<(), Failed> {
    package("emscripten")?.test()
}

fn embind() -> Result<(), Failed> {
    let package = package("embind")?;
    package.test()?;
    package.run(&["clippy", "--all-targets", "--", "-D", "warnings"])?;

    // A file that the glue only leads to counts as well.
    let declarations = std::fs::read_to_string(package.root.join("guest.d.ts"))?;
    package.write("guest.d.ts", declarations.replace("round", "curved"))?;
    let stale = package.run(&["--check"]).expect_err("it is stale");
    assert!(
        format!("{stale:?}").contains("A curved shape."),
        "{stale:?}"
    );
    Ok(())
}

fn wasm_bindgen_glue() -> Result<(), Failed> {
    let package = package("bindgen")?;
    package.test()?;
    package.run(&["clippy", "--workspace", "--", "-D", "warnings"])?;
    package.check_format()?;
    let strict = "build.rustdocflags=['-Dwarnings']";
    package.run(&["doc", "--no-deps", "-p", "newer", "--config", strict])?;
    let page = package
        .target()
        .join("doc/bindgen_guests_wasm_newer/struct.Instance.html");
    let page = std::fs::read_to_string(page)?;
    for text in [
        "Gives a [colour](javascript:alert(1)) back. &lt;script&gt;",
        "<code>shade</code>: which one",
        "because <code>Promise&lt;string&gt;</code> needs JavaScript",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("method.injected") && !page.contains("rust-example-rendered"));
    Ok(())
}

fn emscripten_libraries() -> Result<(), Failed> {
    let emcc = env::var_os("EMCC").ok_or("set EMCC to Emscripten's compiler")?;
    let package = package("emcc")?;
    for (output, bigint) in [
        ("whole.js", "-sWASM_BIGINT=1"),
        ("halves.js", "-sWASM_BIGINT=0"),
    ] {
        let status = Command::new(&emcc)
            .args([
                "probe.cpp",
                "-std=c++20",
                "-O1",
                "-fexceptions",
                "-sDEFAULT_TO_CXX",
            ])
            .args(["-sALLOW_MEMORY_GROWTH", "--no-entry", bigint, "-o", output])
            .current_dir(&package.root)
            .status()?;
        assert!(status.success());
    }
    let mut command = Command::new(&emcc);
    command.args("command.c -sEXIT_RUNTIME -sSTACK_OVERFLOW_CHECK=2 -o command.js".split(' '));
    assert!(command.current_dir(&package.root).status()?.success());
    assert_eq!(
        package.run(&["run"])?,
        include_str!("emcc/expected.txt").repeat(2) + include_str!("emcc/command.txt")
    );
    Ok(())
}
