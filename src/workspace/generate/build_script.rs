//! A binding crate's `build.rs`, and our answer when it runs `cargo-wasm-native link`.
//!
//! Committed scripts outlive the tool that wrote them, so the command's flags must stay accepted.

use std::{env, fs};

use camino::{Utf8Path, Utf8PathBuf};

use super::changes::Changes;
use super::crates::{Bindings, Crates, Form};
use super::{freshness, vendor};
use crate::target::Target;
use crate::workspace::cache::{self, Cache, Digest};
use crate::workspace::cargo::lockfile::LOCKFILE;
use crate::workspace::cargo::toolchain::Toolchain;
use crate::workspace::diagnostic::{Diagnostic, INSTALL, IoContext, Result, shown};
use crate::workspace::manifest::source::Source;
use crate::workspace::project::{Context, Module, Project};
use crate::workspace::sources::build;
use crate::workspace::{files, library};

/// Tells the scripts under one of our Cargo commands which tool to ask.
pub const TOOL_VARIABLE: &str = "WASM_NATIVE_TOOL";
/// Tells that tool where the cache is.
pub const CACHE_VARIABLE: &str = "WASM_NATIVE_CACHE";
/// Holds the root of the workspace whose modules `profile` is running.
pub const INSTRUMENT_VARIABLE: &str = "WASM_NATIVE_INSTRUMENT";

pub fn text(bindings: &Digest, form: Form) -> String {
    let head = include_str!("../../../templates/build/head.rs")
        .replace("{install}", INSTALL)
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
    let builds_elsewhere = toolchain.config.text(&["build", "build-dir"]).is_some();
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
    pub folder: &'a Utf8Path,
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
    if request.carried.is_some()
        && vendor::stands_for_download(request.folder, declaration)
        && context.lacks_download(declaration)
    {
        let manifest = files::relative(declaration.manifest.path(), request.folder);
        return Ok(vec![format!("cargo::rerun-if-changed={manifest}")]);
    }
    let mut module = project.open(declaration, context)?;
    if env::var(INSTRUMENT_VARIABLE).is_ok_and(|root| root == project.workspace.root()) {
        module.instrument();
    }
    let rendered = Bindings::render(project, &module)?;
    let bindings = &rendered.digest;

    let mut variables = freshness::watched(&module.package, &module.state);
    variables.push(INSTRUMENT_VARIABLE.to_owned());
    variables.extend(
        module
            .built
            .iter()
            .flat_map(|_| build::VARIABLES.map(String::from)),
    );
    let watch = |name| format!("cargo::rerun-if-env-changed={name}");
    let mut instructions = Vec::from_iter(variables.iter().map(watch));
    // Under one of our own commands, the user has been told already.
    if env::var_os(CACHE_VARIABLE).is_none() {
        let warn = |it: &Diagnostic| format!("cargo::warning={}", it.message.replace('\n', " "));
        instructions.extend(module.warnings.iter().map(warn));
        let complaints = module.built.iter().flat_map(|it| &it.warnings);
        let lines = complaints
            .flat_map(|it| &it.notes)
            .flat_map(|it| it.lines());
        instructions.extend(lines.map(|it| format!("cargo::warning={it}")));
    }
    for path in watched(project, context, &module, request.folder)? {
        instructions.push(format!("cargo::rerun-if-changed={path}"));
    }
    if request.carried == Some(vendor::source(&module, bindings).short()) {
        return Ok(instructions);
    }
    if request.runtime != library::runtime_digest().short() {
        return Err(stale("another version of `cargo wasm-native` generated it")
            .note("for a dependency, install the version that it was generated with, or ask its authors to run `cargo wasm-native vendor`")
            .into());
    }
    // Cargo may have kept the script of another checkout, but it compiles the crate of this one.
    let script = fs::read_to_string(request.folder.join("build.rs")).unwrap_or_default();
    let is_current = request.bindings == bindings.short() || script.contains(bindings.short());
    if !is_current && !regenerate(project, &module, &rendered, request.folder)? {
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
    if request.target.is_apple() && !cfg!(target_os = "macos") && env::var_os("SDKROOT").is_none() {
        // The runtime's `libc` crate always links iconv. Without Apple's SDK, nothing describes it.
        let stub = request.out_dir.join("libiconv.tbd");
        fs::write(&stub, include_str!("../../../templates/build/libiconv.tbd"))
            .doing("write", &stub)?;
    }
    Ok(instructions)
}

/// Brings a crate up to date with its guest's source code, before Cargo compiles it. Returns whether
/// it could: Cargo has read the manifest already, and other people's crates are not ours to change.
fn regenerate(
    project: &Project,
    module: &Module,
    bindings: &Bindings,
    folder: &Utf8Path,
) -> Result<bool> {
    let is_downloaded = folder.ancestors().any(|it| it.join(".cargo-ok").exists());
    let is_ours = files::are_same(folder, &module.folder) && !is_downloaded;
    if module.built.is_none() || !is_ours || vendor::is_vendored(folder) {
        return Ok(false);
    }
    let mut changes = Changes::default();
    Crates::new(project, Form::Local, &mut changes).add_binding(module, bindings)?;
    if changes.touches_a_manifest() {
        return Ok(false);
    }
    changes.apply().map(|()| true)
}

fn watched(
    project: &Project,
    context: &Context,
    module: &Module,
    folder: &Utf8Path,
) -> Result<Vec<Utf8PathBuf>> {
    let (path, root) = (&module.file.path, project.workspace.root());
    // A module that is built may be newer than this very run of the script.
    let mut origins =
        Vec::from_iter((!module.declaration.recipe.makes_module()).then(|| path.clone()));
    origins.extend(module.built.iter().flat_map(|it| it.inputs.clone()));
    let changed = origins
        .iter()
        .filter_map(|it| Cache::change_time(it).ok())
        .max();
    let mut inputs = origins;
    inputs.extend([
        module.declaration.manifest.path().to_owned(),
        module.profile.clone(),
    ]);
    // Cargo watches all that is inside a folder.
    let busy = [context.compiler.cache.folder(), &module.folder];
    let searched = module.built.iter().flat_map(|it| it.searched.clone());
    inputs.extend(searched.filter(|folder| !busy.iter().any(|it| it.starts_with(folder))));
    inputs.extend(module.glue.iter().flat_map(|glue| glue.paths.clone()));
    if let Source::Package(_) = module.declaration.source {
        inputs.push(root.join(LOCKFILE));
    }
    // Another checkout that shares the target folder then watches its own files.
    let from_crate = |path: Utf8PathBuf| {
        let relative = files::relative(&path, folder);
        match path.starts_with(root) && files::are_same(&folder.join(&relative), &path) {
            true => relative,
            false => path,
        }
    };
    let witness = module.witness(&context.compiler.cache, changed)?;
    let mut paths = Vec::from_iter(inputs.into_iter().map(from_crate));
    paths.extend([cache::tool_path()?, witness]);
    // Cargo would run the script every time for a missing file, and reads one line at a time.
    paths.retain(|path| folder.join(path).exists() && !path.as_str().contains('\n'));
    Ok(paths)
}
