//! Has a release's own tool fill its folder in.
//!
//! Copy the latest folder to the new version's name, add what is new to its workspace and to its
//! `commands.txt`, and run this test with `RECORD_WITH` naming that release's `cargo-wasm-native`.

use std::fs;
use std::path::Path;

use crate::release::{Release, TEST_THE_API};
use crate::scratch::Scratch;
use crate::transcript::Transcript;

pub const TARGETS: [&str; 4] = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
];

pub fn record(tool: &Path) {
    let tool = tool.canonicalize().unwrap();
    let using_it = |mut scratch: Scratch| {
        scratch.use_programs(&[tool.parent().unwrap()]);
        scratch
    };
    let version = using_it(Scratch::new()).succeeds("cargo wasm-native --version");
    let release = Release::of(version.stdout.split_whitespace().last().unwrap());

    let scratch = using_it(release.workspace());
    scratch.succeeds("cargo wasm-native profile -- run -p small");
    scratch.succeeds(r#"cp wasm/*.profile "$SOURCES/wasm"; cp Cargo.toml "$SOURCES""#);
    scratch.succeeds(&format!(
        "cargo wasm-native vendor --target {}",
        TARGETS.join(" ")
    ));
    scratch.succeeds(TEST_THE_API);
    scratch.succeeds(
        r#"tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner \
            -cf - Cargo.toml Cargo.lock wasm-native | gzip -9n > "$ARCHIVE""#,
    );

    let transcript = Transcript::read(&release.commands()).replay(&using_it(release.workspace()));
    fs::write(release.commands(), transcript.to_string()).unwrap();
}
