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
