//! The tool, installed outside the checkout, builds a new workspace.

use std::path::Path;

use crate::scratch::Scratch;

const LTO: &str = "CARGO_PROFILE_RELEASE_LTO";

/// A scratch folder whose `source/` is a Git repository of the checkout's files as they are now.
fn with_source() -> Scratch {
    let mut scratch = Scratch::building();
    scratch.copy_from_checkout(".", "source");
    scratch.commit_everything("source");
    scratch.use_programs(&[&scratch.path("installed/bin")]);
    // With another profile, Cargo would build every dependency again.
    if let Some(lto) = std::env::var_os(LTO) {
        scratch.set(LTO, lto);
    }
    scratch
}

/// The dependencies come from the checkout's own release build; only the tool is compiled, and
/// without optimisation.
fn install_and_use(scratch: &Scratch, source: &str, name: &str) {
    let build_dir = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .parent()
        .unwrap()
        .display();
    let outcome = scratch.succeeds(&format!(
        "CARGO_NET_OFFLINE=false CARGO_BUILD_BUILD_DIR='{build_dir}' cargo install {source} --locked \
         --root installed --target-dir output --config profile.release.package.cargo-wasm-native.opt-level=0"
    ));
    outcome.omits("error").omits("skipping duplicate package");
    scratch.succeeds("rm -rf source package");
    scratch.write_program(name);
    scratch.prints("cargo wasm-native run", "1");
}

pub fn from_the_package() {
    let scratch = with_source();
    scratch.succeeds(
        "cargo package --manifest-path source/Cargo.toml --no-verify --target-dir output; \
         mkdir package; tar -xmzf output/package/*.crate -C package --strip-components 1",
    );
    install_and_use(&scratch, "--path package", "packaged");
}

pub fn from_git() {
    let scratch = with_source();
    install_and_use(
        &scratch,
        &format!("--git {} cargo-wasm-native", scratch.url("source")),
        "cloned",
    );
}
