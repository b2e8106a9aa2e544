//! Builds a Rust package into a module.
//!
//! Cargo runs in a workspace of ours that depends on the package, with a copy of the lockfile. The
//! real one does not load before its crates are generated, and a build script's own Cargo holds the
//! lock on its target folder.

use std::{env, fs};

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Message;
use toml_edit::{Array, InlineTable};

use super::steps::{Made, Printed, Steps, prerequisites};
use super::{Builder, Progress};
use crate::workspace::cache::Digest;
use crate::workspace::cargo::config::cargo_home;
use crate::workspace::cargo::cross_linker::require_standard_library;
use crate::workspace::cargo::lockfile::LOCKFILE;
use crate::workspace::cargo::toolchain::{ENCODED_SEPARATOR, output};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result, shown};
use crate::workspace::files;
use crate::workspace::manifest::{MANIFEST, Manifest};

const TARGET: &str = "wasm32-unknown-unknown";

/// What a build script is told of its own package, and Clippy's place in the compiler's seat.
const NOT_FOR_THE_GUEST: [&str; 3] = ["CARGO_CFG_", "CARGO_FEATURE_", "RUSTC_WORKSPACE_WRAPPER"];

/// Link-time optimisation would hide the standard library from our own object file.
const PROFILE: &str = "[profile.guest]\ninherits = \"release\"\npanic = \"abort\"\nlto = false\n\
    debug = \"line-tables-only\"\nstrip = false\n";

/// Writes `module`, and returns the files that it was made from.
pub(super) fn build(
    builder: &Builder,
    folder: &Utf8Path,
    steps: &Steps,
    module: &Utf8Path,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Utf8PathBuf>> {
    let (toolchain, workspace) = (builder.packages.toolchain, builder.packages.workspace);
    let manifest = Manifest::read(folder)?;
    let name = manifest.package_name().unwrap_or_default();
    let library = folder.join(manifest.string(&["lib", "path"]).unwrap_or("src/lib.rs"));
    let Ok(code) = fs::read(&library) else {
        return Err(
            Diagnostic::new(format!("the package `{name}` has no library"))
                .help(format!(
                    "put the functions that it exports in `{}`",
                    shown(&library)
                ))
                .into(),
        );
    };
    require_standard_library(&mut toolchain.rustc(), TARGET)?;
    (builder.observe)(Progress::Building(&builder.declaration.recipe.label()));

    let lockfile = workspace.root().join(LOCKFILE);
    if let Ok(locked) = fs::read(&lockfile) {
        steps.write(LOCKFILE, locked)?;
    }
    steps.write("src/lib.rs", "")?;
    let mut cargo = toolchain.cargo("rustc");
    cargo
        .arg("--manifest-path")
        .arg(steps.write(MANIFEST, own_manifest(builder, name, folder))?);
    cargo.args([
        "--lib",
        "--crate-type=cdylib",
        "--profile=guest",
        "--target",
        TARGET,
    ]);
    let version = manifest.string(&["package", "version"]);
    cargo
        .arg("--package")
        .arg(version.map_or(name.to_owned(), |it| format!("{name}@{it}")));
    cargo.args([
        "--quiet",
        "--color=never",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.args(toolchain.offline.then_some("--offline"));
    for (variable, _) in env::vars_os() {
        if (NOT_FOR_THE_GUEST.iter()).any(|it| variable.to_string_lossy().starts_with(it)) {
            cargo.env_remove(variable);
        }
    }
    let target_dir = steps.path("target");
    cargo
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir);
    cargo.env(
        "CARGO_ENCODED_RUSTFLAGS",
        flags(builder, steps).join(ENCODED_SEPARATOR),
    );
    builder.threads.share_with(&mut cargo);
    // Otherwise every export would run the constructors again.
    cargo.args(["--", "-Clink-arg=--export=__wasm_call_ctors"]);
    let is_no_std = |line: &str| line.trim_start().starts_with("#![") && line.contains("no_std");
    if !String::from_utf8_lossy(&code).lines().any(is_no_std) {
        cargo.arg(format!("-Clink-arg={}", support(builder, steps)?));
        cargo.args(["alloc", "free"].map(|it| format!("-Clink-arg=--export=__wasm_native_{it}")));
    }
    let printed = Printed::by(&mut cargo)?.or(format!("cannot build `{name}` for {TARGET}"))?;
    if workspace.manifest(folder).is_some() {
        warnings.extend(printed.warning(format!("`{name}`")));
    }

    let (mut inputs, mut built) = (vec![lockfile, workspace.root().join(MANIFEST)], None);
    for message in Message::parse_stream(&printed.output[..]).flatten() {
        if let Message::CompilerArtifact(artifact) = message {
            let is_editable = artifact.package_id.repr.starts_with("path+");
            inputs.extend(is_editable.then_some(artifact.manifest_path));
            built = (artifact
                .filenames
                .into_iter()
                .find(|it| it.extension() == Some("wasm")))
            .or(built);
        }
    }
    let built =
        built.ok_or_else(|| Diagnostic::new(format!("Cargo made no module of `{name}`")))?;
    inputs.extend(prerequisites(&built.with_extension("d"), steps.folder)?);
    let bytes = fs::read(&built).doing("read", &built)?;
    steps.write(module.file_name().unwrap_or_default(), bytes)?;
    Ok(inputs)
}

fn own_manifest(builder: &Builder, name: &str, folder: &Utf8Path) -> String {
    let recipe = &builder.declaration.recipe;
    let mut guest = InlineTable::new();
    guest.insert("package", name.into());
    guest.insert("path", folder.as_str().into());
    guest.insert("features", Array::from_iter(&recipe.features).into());
    guest.insert(
        "default-features",
        recipe.default_features.unwrap_or(true).into(),
    );
    format!(
        "{}package = {{ name = \"wasm-native-guest\", edition = \"2021\" }}\n\
         dependencies.guest = {guest}\n[workspace]\n{PROFILE}",
        builder.packages.patches()
    )
}

/// Those for the host are of no use here. Paths are kept out unless a debugger is to follow them.
fn flags(builder: &Builder, steps: &Steps) -> Vec<String> {
    let (root, config) = (
        builder.packages.workspace.root(),
        &builder.packages.toolchain.config,
    );
    let mut flags = vec!["-Ctarget-feature=+simd128".to_owned()];
    if !builder.declaration.options.debug {
        let sources = cargo_home(root).map(|it| it.join("registry").join("src"));
        let registries = sources.iter().flat_map(|it| files::children(it));
        let folders = registries.chain([root.to_owned(), steps.folder.to_owned()]);
        flags.extend(folders.map(|it| format!("--remap-path-prefix={it}=")));
    }
    flags.extend(config.words(&["target", TARGET, "rustflags"]));
    flags
}

/// The object file of `templates/guest/support.rs`. Its name changes with it, so that Cargo links again.
fn support(builder: &Builder, steps: &Steps) -> Result<Utf8PathBuf> {
    let (toolchain, code) = (
        builder.packages.toolchain,
        include_str!("../../../../templates/guest/support.rs"),
    );
    let key = Digest::of_value(&(output(toolchain.rustc().arg("-vV"))?, code));
    let object = steps.path(&format!("support-{}.o", key.short()));
    steps.run("support", &key, || {
        let mut rustc = toolchain.rustc();
        rustc.args([
            "--edition=2024",
            "--crate-type=rlib",
            "--emit=obj",
            "--target",
            TARGET,
        ]);
        rustc.args([
            "-O",
            "-Cpanic=abort",
            "-Ccodegen-units=1",
            "--crate-name=wasm_native_support",
        ]);
        rustc.arg(format!("--remap-path-prefix={}=", steps.folder));
        output(
            rustc
                .arg(steps.write("support.rs", code)?)
                .arg("-o")
                .arg(&object),
        )?;
        Ok(Made {
            inputs: Vec::new(),
            outputs: vec![object.clone()],
            value: (),
        })
    })?;
    Ok(object)
}
