//! Vendored crates, on a machine without the tool.

use crate::scratch::{HOST, Scratch, answering, package, printing, tool_folder};

pub fn vendored_crates_build_and_package_without_the_tool() {
    let mut scratch = Scratch::building();
    let with_tool = [&*tool_folder()];
    scratch.write_program("vendored");
    scratch.succeeds(&format!(
        "cargo wasm-native vendor --target {} --target aarch64-apple-darwin",
        *HOST
    ));
    scratch.succeeds("cargo wasm-native --check; rustfmt --check --edition 2024 wasm-native/vendored_wasm/build.rs");

    scratch.succeeds("clippy-driver --edition 2024 --emit metadata -D warnings wasm-native/vendored_wasm/build.rs");

    // Another checkout shares the target folder, and is gone before the library is linked.
    scratch.succeeds("cp -pR . ../gone; (cd ../gone; cargo clean -p vendored-wasm-vendored_wasm; cargo wasm-native check); rm -r ../gone");
    scratch.prints("cargo wasm-native run", "1");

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

pub fn a_published_wrapper_can_be_patched_and_names_its_targets() {
    let scratch = Scratch::building();
    let declaration = "[package.metadata.wasm-native.dependencies]\ninner = \"m.wat\"\n";
    scratch.write("source/Cargo.toml", package("wrapper", declaration));
    scratch.write("source/m.wat", answering(5));
    scratch.write("source/src/lib.rs", "pub use inner::Instance;\n");
    let publish = |targets: &str| {
        scratch.succeeds(&format!(
            "cd source; cargo wasm-native vendor --target {targets}; \
             cargo package --workspace --no-verify --target-dir ../packaged; cd ..; rm -rf wrapper*; \
             for file in packaged/package/*.crate; do tar -xmzf $file; done"
        ))
    };
    let patches = ["wrapper", "wrapper-wasm-inner", "wrapper-wasm-runtime"]
        .map(|name| format!("{name} = {{ path = \"../{name}-0.1.0\" }}\n"));
    let rest = format!(
        "[dependencies]\nwrapper = \"0.1\"\n[patch.crates-io]\n{}",
        patches.concat()
    );
    scratch.write("app/Cargo.toml", package("patching", &rest));
    scratch.write("app/src/main.rs", printing("wrapper"));

    publish(&HOST);
    let unpacked = scratch.files("wrapper-0.1.0");
    scratch.prints("cd app; cargo wasm-native run", "5");
    assert!(scratch.files("wrapper-0.1.0") == unpacked);

    publish("aarch64-unknown-linux-musl x86_64-unknown-linux-musl");
    scratch
        .fails(
            "cd app; cargo wasm-native build",
            "its authors can add `--target",
        )
        .says("only for aarch64-unknown-linux-musl, x86_64-unknown-linux-musl")
        .omits("install");
}
