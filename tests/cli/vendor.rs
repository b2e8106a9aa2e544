//! Vendored crates, on a machine without the tool.

use std::path::Path;

use crate::scratch::{HOST, Scratch, TOOL, answering};

pub fn vendored_crates_build_and_package_without_the_tool() {
    let mut scratch = Scratch::building();
    let with_tool = [Path::new(TOOL).parent().unwrap()];
    scratch.write_program("vendored");
    scratch.succeeds(&format!(
        "cargo wasm-native vendor --target {} --target aarch64-apple-darwin",
        *HOST
    ));
    scratch.succeeds("cargo wasm-native --check; rustfmt --check --edition 2024 wasm-native/vendored_wasm/build.rs");

    scratch.succeeds("clippy-driver --edition 2024 --emit metadata -D warnings wasm-native/vendored_wasm/build.rs");

    scratch.use_programs(&[]);
    scratch.prints("cargo run", "1");
    scratch.write("módule 1.wat", answering(2));
    scratch.fails(
        "cargo build",
        "the module has changed since it was vendored",
    );

    scratch.use_programs(&with_tool);
    scratch.prints("cargo run", "2");
    scratch
        .succeeds("cargo wasm-native")
        .says("Generating wasm-native/vendored_wasm");

    scratch.use_programs(&[]);
    scratch.prints("cargo run", "2");
    // Packaging builds each crate from its archive, the program included. It gets a target
    // directory of its own, where Cargo keeps the registry that stands in for publishing.
    scratch
        .succeeds("cargo package --workspace --target-dir packaged")
        .says("Verifying vendored v0.1.0");

    scratch.use_programs(&with_tool);
    scratch.succeeds("cargo wasm-native vendor --undo");
    assert!(!scratch.path("wasm-native/vendored_wasm/lib").exists());
    assert!(
        scratch
            .read("wasm-native/vendored_wasm/Cargo.toml")
            .contains("publish = false")
    );
}

pub fn crates_of_another_release_build_as_they_are() {
    let scratch = Scratch::building();
    scratch.write_program("foreign");
    scratch.succeeds("cargo wasm-native vendor");
    let release = concat!("tool ", env!("CARGO_PKG_VERSION"));
    scratch.replace(
        "wasm-native/foreign_wasm/lib/index.txt",
        release,
        "tool 99.0.0",
    );
    scratch.replace(
        "wasm-native/foreign_wasm/build.rs",
        "RUNTIME: &str = \"",
        "RUNTIME: &str = \"0",
    );
    let path = "\"módule 1.wat\"";
    let later = format!("{{ path = {path}, later-key = true }}");
    scratch.replace("Cargo.toml", path, &later);
    scratch.prints("cargo run", "1");

    scratch.replace("Cargo.toml", &later, path);
    scratch.write("módule 1.wat", answering(2));
    scratch.fails("cargo run", "another version of `cargo wasm-native`");
    scratch.prints("cargo wasm-native run", "2");

    // Where `cargo vendor` puts them, in a workspace that has modules of its own.
    scratch.succeeds("mv wasm-native vendor; mkdir wasm-native");
    scratch.replace("Cargo.toml", "\"wasm-native/", "\"vendor/");
    scratch.prints("cargo run", "2");
}
