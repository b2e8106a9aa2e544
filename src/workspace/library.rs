//! Compiles a module into the cache, unless its library is there already.

use std::fs::File;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::{Cache, Digest, Entry, Stored};
use super::diagnostic::{Diagnostic, Result, shown};
use super::manifest::names;
use super::manifest::ownership::SYMBOL_PREFIX;
use super::sources::build;
use super::sources::module_file::ModuleFile;
use super::threads::Threads;
use crate::bindings::{self, Files, Support};
use crate::compiler::driver;
use crate::target::{Cpu, Target};

/// One library to have.
pub struct Job<'a> {
    /// Names the archive and the status lines. It must pass [`names::is_well_formed`].
    pub name: &'a str,
    /// The package that links it, which keeps its symbol apart from every other's.
    pub package: &'a str,
    pub module: &'a ModuleFile,
    pub target: &'a Target,
    /// Best first.
    pub cpus: Vec<Cpu>,
}

/// A library in the cache, which stays there at least until this is dropped.
pub struct Library {
    pub path: Utf8PathBuf,
    pub symbol: String,
    pub report: driver::Report,
    pub was_cached: bool,
    _lock: File,
}

pub enum Event {
    /// Another process holds the entry.
    Waiting,
    Damaged,
    DamagedFunctions,
    Started,
    Progress(driver::Progress),
    /// With or without success.
    Stopped,
    Cached,
    /// Of all the functions in a new library, so many were not compiled again.
    Reused {
        reused: usize,
        all: usize,
    },
}

pub trait Observer: Sync {
    fn observe(&self, job: &Job, event: Event);

    /// Of the module `name`, while it is built from source code.
    fn observe_guest(&self, name: &str, progress: build::Progress);
}

pub struct Compiler<'a> {
    pub cache: Cache,
    pub threads: Threads,
    pub observer: Box<dyn Observer + 'a>,
}

/// Identifies the runtime, and with it the layouts that compiled code relies on.
pub fn runtime_digest() -> &'static Digest {
    static DIGEST: LazyLock<Digest> =
        LazyLock::new(|| code_digest(&bindings::support_crate(Support::Runtime, "any", &[])));
    &DIGEST
}

/// Leaves out comments, so that neither a renamed file nor better documentation stops a build.
pub fn code_digest(files: &Files) -> Digest {
    let sources = files.iter().filter(|(path, _)| path.ends_with(".rs"));
    let lines = sources.flat_map(|(_, text)| text.lines());
    let code: Vec<_> = lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    Digest::of_bytes(code.join("\n").as_bytes())
}

impl Job<'_> {
    /// The library's one symbol. It changes with everything that shapes the library but the
    /// tool's own binary, so a stale library cannot link, and equal input gives equal bytes.
    pub fn symbol(&self) -> String {
        let cpus: Vec<_> = self.cpus.iter().map(|cpu| cpu.name()).collect();
        let digest = Digest::of_value(&(
            env!("CARGO_PKG_VERSION"),
            runtime_digest(),
            &self.module.facts.binary,
            &self.module.options,
            self.target.to_string(),
            cpus,
        ));
        format!(
            "{SYMBOL_PREFIX}{}_{}",
            names::crate_name(self.package),
            digest.short()
        )
    }

    /// Reads the module and hands `work` the compiler's request for it.
    pub fn with_request<T>(
        &self,
        work: impl FnOnce(&driver::Request) -> std::result::Result<T, driver::Error>,
    ) -> Result<T> {
        self.module.with_initial_state(|module| {
            let request = driver::Request {
                module,
                options: &self.module.options,
                target: self.target,
                cpus: &self.cpus,
                symbol: &self.symbol(),
            };
            Ok(work(&request).map_err(|error| {
                Diagnostic::new(format!("cannot compile `{}`: {error}", self.module.label))
                    .help(error.help())
            })?)
        })
    }
}

impl Compiler<'_> {
    pub fn open(&self, path: &Utf8Path) -> Result<ModuleFile> {
        ModuleFile::open(&self.cache, &self.threads, path, shown(path).to_string())
    }

    /// What the cache holds for `job` now.
    pub fn stored(&self, job: &Job) -> Result<Stored<driver::Report>> {
        Ok(self.entry(job)?.load())
    }

    pub fn library(&self, job: &Job) -> Result<Library> {
        let observe = |event: Event| self.observer.observe(job, event);
        let entry = self.entry(job)?;
        let lock = entry.lock(|| observe(Event::Waiting))?;
        let (report, was_cached) = match entry.load() {
            Stored::Intact(report) => {
                observe(Event::Cached);
                (report, true)
            }
            stored => {
                if let Stored::Damaged = stored {
                    observe(Event::Damaged);
                }
                let compiled = self.recompile(job)?;
                entry.store(&compiled.archive, &compiled.report)?;
                self.cache.collect();
                (compiled.report, false)
            }
        };
        Ok(Library {
            path: entry.archive().to_owned(),
            symbol: job.symbol(),
            report,
            was_cached,
            _lock: lock,
        })
    }

    /// Compiles without looking at the cache.
    pub fn compile(&self, job: &Job) -> Result<driver::Library> {
        self.observed(job, driver::compile)
    }

    /// Compiles what has changed since the module's last library.
    fn recompile(&self, job: &Job) -> Result<driver::Library> {
        if !driver::can_reuse(&job.module.options) {
            return self.compile(job);
        }
        let functions = self.cache.functions(job.target, job.name)?;
        let earlier = match functions.load() {
            Stored::Intact(records) => records,
            Stored::Missing => Vec::new(),
            Stored::Damaged => {
                self.observer.observe(job, Event::DamagedFunctions);
                Vec::new()
            }
        };
        let mut compiled = self.observed(job, |request, progress| {
            driver::recompile(request, &earlier, progress)
        })?;
        if let Some(driver::Records { bytes, reused }) = compiled.records.take() {
            let all = compiled.report.functions;
            self.observer.observe(job, Event::Reused { reused, all });
            functions.store(bytes);
        }
        Ok(compiled)
    }

    fn observed(
        &self,
        job: &Job,
        compile: impl Sync
        + Fn(
            &driver::Request,
            &(dyn Fn(driver::Progress) + Sync),
        ) -> std::result::Result<driver::Library, driver::Error>,
    ) -> Result<driver::Library> {
        self.observer.observe(job, Event::Started);
        let on_progress = |progress| self.observer.observe(job, Event::Progress(progress));
        let compiled = self
            .threads
            .run(|| job.with_request(|request| compile(request, &on_progress)));
        self.observer.observe(job, Event::Stopped);
        compiled
    }

    fn entry(&self, job: &Job) -> Result<Entry<'_>> {
        let key = self.cache.key(&job.symbol())?;
        Ok(self.cache.entry(job.target, job.name, &key))
    }
}
