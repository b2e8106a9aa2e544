//! Modules that a dependency declares in its own workspace.

use crate::scratch::{Scratch, answering, package, printing};
use crate::windows::without_drive;

/// A library in `library/` that re-exports its module `inner`, and a program in `app/` that prints
/// the answer of that module and of its own, which has the same name.
fn write_pair(scratch: &Scratch, name: &str, source: &str) {
    let declaration =
        "[workspace]\n[package.metadata.wasm-native.dependencies]\ninner = \"m.wat\"\n";
    scratch.write(
        "library/Cargo.toml",
        package(&format!("{name}-library"), declaration),
    );
    scratch.write("library/m.wat", answering(5));
    scratch.write("library/src/lib.rs", "pub use inner::Instance;\n");

    let dependency = format!(
        "{declaration}[dependencies]\nlibrary = {{ package = \"{name}-library\", {source} }}\n"
    );
    scratch.write("app/Cargo.toml", package(name, &dependency));
    scratch.write("app/m.wat", answering(6));
    let [theirs, ours] = ["library", "inner"].map(printing);
    scratch.write(
        "app/src/main.rs",
        theirs.replace("}\n", &ours.replace("fn main() {", "")),
    );
}

pub fn a_path_dependency_brings_its_modules() {
    let scratch = Scratch::building();
    write_pair(&scratch, "by-path", "path = \"../library\"");
    scratch.prints("cd app; cargo wasm-native run", "5\n6");
    let library = scratch.files("library");
    scratch.prints("cd app; touch ../library/m.wat; cargo run", "5\n6");
    assert!(scratch.files("library").keys().eq(library.keys()));
    assert!(!scratch.path("library/target").exists());
}

pub fn a_git_dependency_brings_its_modules() {
    let mut scratch = Scratch::building();
    write_pair(
        &scratch,
        "by-git",
        &format!("git = \"{}\"", scratch.url("library")),
    );
    scratch.succeeds("cd library; cargo wasm-native");
    scratch.commit_everything("library");
    scratch.set("CARGO_NET_OFFLINE", "false");
    scratch.prints("cd app; cargo wasm-native; cargo run", "5\n6");

    let metadata = scratch
        .succeeds("cd app; cargo metadata --format-version 1")
        .stdout;
    let metadata = cargo_metadata::MetadataCommand::parse(metadata).unwrap();
    let library = metadata
        .packages
        .iter()
        .find(|package| *package.name == "by-git-library");
    let manifest = without_drive(library.unwrap().manifest_path.as_str());
    let checkout = manifest.strip_suffix("Cargo.toml").unwrap();
    scratch.prints(
        &format!("git -C '{checkout}' status --porcelain"),
        "?? .cargo-ok",
    );
}

pub fn a_git_dependency_builds_after_cargo_vendor() {
    let mut scratch = Scratch::building();
    write_pair(
        &scratch,
        "copied",
        &format!("git = \"{}\"", scratch.url("library")),
    );
    scratch.succeeds("cd library; cargo wasm-native");
    scratch.commit_everything("library");
    scratch.set("CARGO_NET_OFFLINE", "false");
    scratch.succeeds("cd app; cargo wasm-native; mkdir .cargo; cargo vendor > config; mv config .cargo/config.toml");
    let vendored = scratch.files("app/vendor");
    scratch.prints("cd app; cargo wasm-native run --frozen", "5\n6");
    assert!(scratch.files("app/vendor") == vendored);
}
