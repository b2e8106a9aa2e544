//! Has a release's own tool fill its folder in.
//!
//! Write a workspace and a `commands.txt` that use what is new, and run this test with `CROSS_RUST`
//! set and `RECORD_WITH` naming that release's `cargo-wasm-native`.

use std::fs;
use std::path::Path;

use crate::cross_tools;
use crate::release::{FETCH, Release, TEST_THE_API};
use crate::scratch::Scratch;
use crate::transcript::Transcript;

const TARGETS: &str = "x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu aarch64-apple-darwin \
    x86_64-pc-windows-msvc";

pub fn record(tool: &Path) {
    let tool = tool.canonicalize().unwrap();
    let folder = tool.parent().unwrap();
    let using_it = |mut scratch: Scratch| {
        scratch.use_programs(&[folder]);
        scratch
    };
    let version = using_it(Scratch::new()).succeeds("cargo wasm-native --version");
    let release = Release::of(version.stdout.split_whitespace().last().unwrap());

    let mut scratch = release.workspace();
    release.use_compilers(&mut scratch);
    scratch.use_programs(&[folder, &cross_tools::tool("")]);
    scratch.succeeds(FETCH);
    scratch.succeeds(r#"cargo wasm-native; cp Cargo.toml "$SOURCES""#);
    scratch.succeeds(&format!("cargo wasm-native vendor --target {TARGETS}"));

    let mut scratch = using_it(scratch);
    scratch.succeeds(
        r#"cargo wasm-native profile -- run -p small; cp wasm/*.profile "$SOURCES/wasm""#,
    );
    // The libraries take up the profiles.
    scratch.succeeds("cargo wasm-native").omits("warning");
    scratch.use_programs(&[]);
    scratch.succeeds(TEST_THE_API);
    scratch.succeeds(
        r#"tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner \
            -cf - Cargo.toml Cargo.lock wasm-native | gzip -9n > "$ARCHIVE""#,
    );

    let transcript = Transcript::read(&release.commands()).replay(&using_it(release.workspace()));
    fs::write(release.commands(), transcript.to_string()).unwrap();
}
