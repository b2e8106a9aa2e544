//! Links a command's library into an executable.
//!
//! The cache holds one Cargo package for this. Its library, with the runtime and the WASI host,
//! is built once; for each module Cargo compiles a `main` of a few lines and links. A command that
//! needs more than WASI has its binding crate compiled too.

use std::ffi::OsString;
use std::fs::{self, File};

use camino::{Utf8Path, Utf8PathBuf};

use super::command::{Command, GUEST, PREFIX};
use crate::bindings::{self, Support};
use crate::target::Target;
use crate::workspace::cache::{Digest, Stored};
use crate::workspace::cargo::cross_linker;
use crate::workspace::cargo::toolchain::{self, Role, Toolchain};
use crate::workspace::diagnostic::{IoContext, Result};
use crate::workspace::files;
use crate::workspace::generate::changes::Changes;
use crate::workspace::library::{Compiler, Event, Job};
use crate::workspace::manifest::MANIFEST;

/// The package for a command that has a binding crate, and the name of its executable.
const BOUND: &str = "bound";
/// The same for a component.
const COMPONENT: &str = "component";

pub struct Linker<'a> {
    pub compiler: &'a Compiler<'a>,
    pub toolchain: &'a Toolchain,
    pub host: &'a Target,
    /// Takes a verb and the rest of a status line.
    pub status: &'a dyn Fn(&str, &str),
}

/// An executable in the cache, which stays there at least until this is dropped.
pub struct Program {
    pub path: Utf8PathBuf,
    _lock: File,
}

impl Linker<'_> {
    /// A program that takes all its settings as arguments, so one serves every run of a module.
    pub fn cached(&self, job: &Job, command: &Command) -> Result<Program> {
        let cache = &self.compiler.cache;
        let observe = |event| self.compiler.observer.observe(job, event);
        // The symbol would do too, but working it out takes longer than many commands run.
        let cpus = Vec::from_iter(job.cpus.iter().map(|cpu| cpu.name()));
        let key = cache.key(&(
            "program",
            &job.module.facts.binary,
            &job.module.options,
            cpus,
            command,
        ))?;
        let entry = cache.program_entry(job.target, job.name, &key);
        let lock = entry.lock(|| observe(Event::Waiting))?;
        match entry.load() {
            Stored::Intact(()) => observe(Event::Cached),
            Stored::Missing | Stored::Damaged => {
                entry.store(&self.link(job, command, &[])?, &())?
            }
        }
        Ok(Program {
            path: entry.archive().to_owned(),
            _lock: lock,
        })
    }

    /// The bytes of a program with `settings` built in.
    pub fn link(&self, job: &Job, command: &Command, settings: &[OsString]) -> Result<Vec<u8>> {
        let (toolchain, target) = (self.toolchain, job.target);
        let cache = &self.compiler.cache;
        cross_linker::check_standard_library(toolchain, target, Role::Detached, cache)?;
        let cross_linker = cross_linker::find(toolchain, target, self.host, Role::Detached, cache)?;
        let library = self.compiler.library(job)?;

        let on_wait = || self.compiler.observer.observe(job, Event::Waiting);
        let (package, _lock) = self.compiler.cache.lock_runner(on_wait)?;
        let program = write_sources(&package, command)?;
        let settings = settings
            .iter()
            .flat_map(|word| [word.as_encoded_bytes(), b"\0"]);
        let settings = Vec::from_iter(settings).concat();
        let (settings_file, archive) = (package.join("settings"), package.join("libmodule.a"));
        files::write_atomically(&settings_file, &settings).doing("write", &settings_file)?;
        // With the same flags each time, Cargo replaces its last output and does not keep it.
        let bytes = fs::read(&library.path).doing("read", &library.path)?;
        // Version 0.1 left a link to a cached library here, which a copy would write through.
        files::write_atomically(&archive, &bytes).doing("write", &archive)?;

        let target_dir = package.join("target");
        let built = target_dir.join(format!("{target}/release/{}", target.executable(program)));
        if !built.exists() {
            (self.status)("Preparing", &format!("the runtime for {target}, this once"));
        }
        (self.status)("Linking", job.name);
        let identity = Digest::of_value(&(&library.path, &settings));
        let needed_crate = match command {
            Command::Component => "socket2",
            _ => "cap-fs-ext",
        };
        let mut cargo = toolchain.detached_cargo("rustc", target, needed_crate, cache)?;
        cargo
            .args(["--quiet", "--release", "--bin", program])
            .arg(format!("--package={PREFIX}-{program}"))
            .arg(format!("--manifest-path={}", package.join(MANIFEST)))
            .arg(format!("--target={target}"))
            .arg(format!("--target-dir={target_dir}"))
            .args(["--", &format!("-Clink-arg={archive}")])
            .envs(cross_linker.map(|path| (toolchain::linker_variable(target), path)))
            .env("WASM_NATIVE_NAME", job.name)
            .env("WASM_NATIVE_SYMBOL", &library.symbol)
            .env("WASM_NATIVE_PROGRAM", identity.short());
        toolchain::output(&mut cargo)?;
        fs::read(&built).doing("read", &built)
    }
}

/// Gives the name of the executable. Files that are up to date are left alone, or Cargo would build
/// everything again.
fn write_sources(package: &Utf8Path, command: &Command) -> Result<&'static str> {
    let mut changes = Changes::default();
    let mut write = |folder: &str, path: &str, text: &str| {
        changes.generate(package.join(folder).join(path), text)
    };
    let mut manifest = include_str!("../../../templates/exec/manifest.toml").to_owned();
    write(
        "",
        "main.rs",
        include_str!("../../../templates/exec/main.rs"),
    )?;
    write(
        "",
        "runner.rs",
        include_str!("../../../templates/exec/runner.rs"),
    )?;
    for support in Support::ALL {
        for (path, text) in bindings::support_crate(support, PREFIX, &[]) {
            write(support.name(), &path, &text)?;
        }
    }
    let mut program = "program";
    if let Command::Bound(files) = command {
        program = BOUND;
        manifest += &format!("members = [\"{BOUND}\"]\n");
        write(
            BOUND,
            MANIFEST,
            include_str!("../../../templates/exec/bound.toml"),
        )?;
        write(
            BOUND,
            "main.rs",
            include_str!("../../../templates/exec/bound.rs"),
        )?;
        files
            .iter()
            .try_for_each(|(path, text)| write(GUEST, path, text))?;
    }
    if let Command::Component = command {
        program = COMPONENT;
        manifest += &format!("members = [\"{COMPONENT}\"]\n");
        let main = include_str!("../../../templates/exec/main.rs");
        let main = main
            .replace("runner::", "component_runner::")
            .replace("\"settings\"", "\"../settings\"");
        write(COMPONENT, "main.rs", &main)?;
        write(
            COMPONENT,
            "runner.rs",
            include_str!("../../../templates/exec/component.rs"),
        )?;
        write(
            COMPONENT,
            MANIFEST,
            include_str!("../../../templates/exec/component.toml"),
        )?;
    }
    write("", MANIFEST, &manifest)?;
    changes.apply().map(|()| program)
}
