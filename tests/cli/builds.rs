//! Building with the tool and with plain Cargo.

use crate::scratch::{Scratch, answering, package, printing, tool_folder};

pub fn the_readme_reaches_a_first_call() {
    let readme = include_str!("../../README.md");
    let block = |start: &str| {
        let mut fenced = readme.split("```").skip(1).step_by(2);
        let block = fenced.find(|block| block.starts_with(start)).unwrap();
        block.split_once('\n').unwrap().1
    };
    let scratch = Scratch::building();
    scratch.succeeds(block("sh\ncargo new"));
    scratch.write("../hello/src/main.rs", block("rust"));
    scratch.prints("cd ../hello; cargo run; cargo wasm-native run", "144\n144");
}

pub fn plain_cargo_follows_the_module() {
    let scratch = Scratch::building();
    scratch.write_program("follow");
    scratch.prints("cargo wasm-native run", "1");
    // Neither way of building undoes the other's work.
    scratch.succeeds("cargo build").omits("Compiling");
    scratch
        .succeeds("cargo wasm-native build")
        .omits("Compiling");

    let crates = scratch.files("wasm-native");
    scratch.write("módule 1.wat", answering(2));
    scratch.prints("cargo run", "2");
    scratch
        .succeeds("cargo wasm-native build")
        .omits("Compiling");

    scratch.write("other.wat", answering(3));
    scratch.replace("Cargo.toml", "módule 1.wat", "other.wat");
    scratch.prints("cargo run", "3");
    assert!(
        scratch.files("wasm-native") == crates,
        "the interface was the same"
    );
    scratch.prints("cargo wasm-native run", "3");

    scratch.write("other.wat", answering(4));
    scratch.prints(
        "touch -t 200001010000 other.wat; cargo wasm-native run",
        "4",
    );

    scratch.replace("other.wat", "(module", "(module (func (export \"added\"))");
    scratch
        .fails("cargo build", "interface or its declaration has changed")
        .says("run `cargo wasm-native`");
    scratch.write("src/main.rs", "fn main() { print!(\"{:?}\", Vec::from_iter(std::env::args().skip(1))); std::process::exit(7) }");
    let outcome = scratch.run("cargo wasm-native run -q -- --target 'a b'");
    assert_eq!(
        (outcome.status, &*outcome.stdout, &*outcome.stderr),
        (Some(7), r#"["--target", "a b"]"#, "")
    );
}

pub fn a_fresh_clone_builds_from_any_folder() {
    let scratch = Scratch::building();
    scratch.write(
        "Cargo.toml",
        "[workspace]\nresolver = \"3\"\nmembers = [\"crâtes/*\"]\n\n\
         [workspace.metadata.wasm-native.dependencies]\nleft = \"a/same.wat\"\nright = \"b/same.wat\"\n",
    );
    scratch.write("a/same.wat", answering(40));
    scratch.write("b/same.wat", answering(2));
    let uses_both = "[dependencies]\nleft.workspace = true\nright.workspace = true\n";
    scratch.write("crâtes/the app/Cargo.toml", package("fresh", uses_both));
    scratch.write(
        "crâtes/the app/src/main.rs",
        printing("left").replace(
            "unwrap());",
            "unwrap() + right::Instance::new().unwrap().answer().unwrap());",
        ),
    );
    scratch.write("crâtes/plain/Cargo.toml", package("fresh-plain", ""));
    scratch.write("crâtes/plain/src/lib.rs", "//! Uses no module.\n");
    let plain = scratch.files("crâtes/plain");
    scratch.succeeds("cargo wasm-native; cargo generate-lockfile; rm -r wasm-native");

    let committed = scratch.files("");
    scratch.prints(
        "cd 'crâtes/the app/src'; cargo wasm-native run --locked",
        "42",
    );
    let now = scratch.files("");
    assert!(committed.iter().all(|(path, state)| now[path] == *state));
    assert!(scratch.files("crâtes/plain") == plain);

    let json = scratch.succeeds("cd ..; cargo wasm-native build --manifest-path my*/Cargo.toml -p fresh --message-format json");
    let reasons = json
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["reason"].take());
    let reasons: Vec<_> = reasons.collect();
    assert_eq!(reasons[..2], ["wasm-native-library"; 2]);
    assert_eq!(reasons.last().unwrap(), "build-finished");

    scratch.succeeds("cargo test -p fresh; cargo clippy --workspace -- -D warnings; cargo doc --no-deps -p '*-left'").omits("warning");
    scratch.succeeds("rustfmt --check --edition 2024 wasm-native/left/build.rs");
}

pub fn cargo_checks_without_the_tool() {
    let mut scratch = Scratch::building();
    scratch.write_program("toolless");
    scratch.succeeds("cargo wasm-native");
    scratch.use_programs(&[]);
    scratch.succeeds("cargo check");
    scratch.fails("cargo build", "cargo install --path");
    scratch.use_programs(&[&tool_folder()]);
    scratch.prints("cargo run", "1");
}

pub fn crates_from_another_version_are_regenerated() {
    let scratch = Scratch::building();
    scratch.write_program("older");
    scratch.succeeds("cargo wasm-native");
    let current = scratch.files("wasm-native");

    let script = "wasm-native/older_wasm/build.rs";
    let text = scratch.read(script);
    let runtime = text
        .lines()
        .find(|line| line.starts_with("const RUNTIME"))
        .unwrap();
    scratch.replace(script, runtime, "const RUNTIME: &str = \"0\";");
    scratch.write(
        "wasm-native/older_wasm/src/gone.rs",
        "// @generated by `cargo wasm-native` 0.0.1\n",
    );
    scratch.fails(
        "cargo check",
        "another version of `cargo wasm-native` generated it",
    );
    scratch.fails("cargo wasm-native build --locked", "`--locked` was passed");

    scratch.succeeds("cargo wasm-native check");
    let regenerated = scratch.files("wasm-native");
    assert!(regenerated.keys().eq(current.keys()));
    assert_eq!(scratch.read(script), text);
}
