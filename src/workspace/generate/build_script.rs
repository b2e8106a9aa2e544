//! A binding crate's `build.rs`, and our answer when it runs `cargo-wasm-native link`.
//!
//! Committed scripts outlive the tool that wrote them, so the command's flags must stay accepted.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::time::SystemTime;
use std::{env, fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::crates::{Bindings, Form};
use super::vendor;
use crate::target::Target;
use crate::workspace::cache::{self, Cache, Digest};
use crate::workspace::cargo::packages::LOCKFILE;
use crate::workspace::cargo::toolchain::Toolchain;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result, shown};
use crate::workspace::library;
use crate::workspace::project::{Context, Module, Project};

/// Tells the scripts under one of our Cargo commands which tool to ask.
pub const TOOL_VARIABLE: &str = "WASM_NATIVE_TOOL";
/// Tells that tool where the cache is.
pub const CACHE_VARIABLE: &str = "WASM_NATIVE_CACHE";
/// Holds the root of the workspace whose modules `profile` is running.
pub const INSTRUMENT_VARIABLE: &str = "WASM_NATIVE_INSTRUMENT";

pub fn text(bindings: &Digest, form: Form) -> String {
    let head = include_str!("../../../templates/build/head.rs")
        .replace("{bindings}", bindings.short())
        .replace("{runtime}", library::runtime_digest().short());
    let main = match form {
        Form::Local => include_str!("../../../templates/build/installed.rs"),
        Form::Vendored { .. } => include_str!("../../../templates/build/vendored.rs"),
    };
    head + main + include_str!("../../../templates/build/tool.rs")
}

/// The cache for a script that Cargo runs with `out_dir`. The script may belong to a dependency,
/// whose checkout is not ours to write to, so a cache counts only if the build is writing there.
pub fn cache_folder(out_dir: &Utf8Path, root: &Utf8Path, toolchain: &Toolchain) -> Utf8PathBuf {
    let target_dir = toolchain.target_dir(None, root);
    let own = target_dir.join(cache::FOLDER);
    // With `build.build-dir`, no script's output lies in the target directory.
    let builds_elsewhere = toolchain.config.build.build_dir.is_some();
    if out_dir.starts_with(&target_dir) || (builds_elsewhere && Cache::exists(&own)) {
        return own;
    }
    let mut above = out_dir.ancestors().map(|folder| folder.join(cache::FOLDER));
    above
        .find(|folder| Cache::exists(folder))
        .unwrap_or_else(|| out_dir.join(cache::FOLDER))
}

/// What a script says about itself, and what Cargo has told it.
pub struct Request<'a> {
    pub name: &'a str,
    pub bindings: &'a str,
    pub runtime: &'a str,
    /// The source of the library that a vendored crate holds for the target.
    pub carried: Option<&'a str>,
    pub target: &'a Target,
    pub features: &'a [&'a str],
    pub out_dir: &'a Utf8Path,
}

/// The script's instructions to Cargo. They name no library if the carried one is right.
pub fn answer(project: &Project, context: &Context, request: &Request) -> Result<Vec<String>> {
    let name = request.name;
    let stale = |why: &str| {
        Diagnostic::new(format!(
            "the generated crate `{name}` is out of date: {why}"
        ))
        .help(format!(
            "run `cargo wasm-native` in `{}` to regenerate it",
            shown(project.workspace.root())
        ))
    };
    let declaration = project
        .declaration(name)
        .ok_or_else(|| stale("it is no longer declared"))?;
    let mut module = project.open(declaration, context)?;
    if env::var(INSTRUMENT_VARIABLE).is_ok_and(|root| root == project.workspace.root()) {
        module.instrument();
    }
    let bindings = Bindings::render(project, &module)?.digest;

    let mut instructions = vec![format!("cargo::rerun-if-env-changed={INSTRUMENT_VARIABLE}")];
    // Under one of our own commands, the user has been told already.
    if let Some(warning) = &module.warning
        && env::var_os(CACHE_VARIABLE).is_none()
    {
        instructions.push(format!(
            "cargo::warning={}",
            warning.message.replace('\n', " ")
        ));
    }
    for path in watched(project, context, &module, request.out_dir)? {
        instructions.push(format!("cargo::rerun-if-changed={path}"));
    }
    if request.carried == Some(vendor::source(&module, &bindings).short()) {
        return Ok(instructions);
    }
    if request.runtime != library::runtime_digest().short() {
        return Err(stale("another version of `cargo wasm-native` generated it")
            .note("for a dependency, install the version that it was generated with, or ask its authors to run `cargo wasm-native vendor`")
            .into());
    }
    if request.bindings != bindings.short() {
        return Err(
            stale("the module's interface or its declaration has changed")
                .at(declaration.place(&[]))
                .into(),
        );
    }

    let cpus = request
        .target
        .default_cpus(|feature| request.features.contains(&feature));
    let library = module.library(context.compiler, request.target, &cpus)?;
    // A copy, since the cache may drop the library before Cargo next runs this script.
    let link_name = module.link_name();
    let copy = request.out_dir.join(format!("lib{link_name}.a"));
    fs::copy(&library.path, &copy).doing("write", &copy)?;
    instructions.extend([
        format!("cargo::rustc-env=WASM_NATIVE_SYMBOL={}", library.symbol),
        format!("cargo::rustc-link-search=native={}", request.out_dir),
        format!("cargo::rustc-link-lib=static={link_name}"),
    ]);
    if request.target.is_macos() && !cfg!(target_os = "macos") && env::var_os("SDKROOT").is_none() {
        // The runtime's `libc` crate always links iconv. Without Apple's SDK, nothing describes it.
        let stub = request.out_dir.join("libiconv.tbd");
        fs::write(&stub, include_str!("../../../templates/build/libiconv.tbd"))
            .doing("write", &stub)?;
    }
    Ok(instructions)
}

fn watched(
    project: &Project,
    context: &Context,
    module: &Module,
    out_dir: &Utf8Path,
) -> Result<Vec<Utf8PathBuf>> {
    let path = &module.file.path;
    let changed = Cache::change_time(path).doing("read", path)?;
    let mut paths = vec![
        path.clone(),
        module.declaration.manifest.path().to_owned(),
        match module.profile.exists() {
            true => module.profile.clone(),
            false => lookout(&module.profile, out_dir).doing("write to", out_dir)?,
        },
        cache::tool_path()?,
        module.witness(&context.compiler.cache, Some(changed))?,
    ];
    if module.declaration.package.is_some() {
        paths.push(project.workspace.root().join(LOCKFILE));
    }
    // Cargo would run the script every time for a missing file, and reads one line at a time.
    paths.retain(|path| path.exists() && !path.as_str().contains('\n'));
    Ok(paths)
}

/// A folder that changes, as Cargo sees it, once the missing file `awaited` appears. Cargo follows
/// the links in a folder that it watches, and passes over those that lead nowhere.
fn lookout(awaited: &Utf8Path, out_dir: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let folder = out_dir.join("awaited");
    let link = folder.join("profile");
    fs::create_dir_all(&folder)?;
    _ = fs::remove_file(&link);
    symlink(awaited, link)?;
    // Or Cargo would take our own writing for a change.
    File::open(&folder)?.set_modified(SystemTime::UNIX_EPOCH)?;
    Ok(folder)
}
