//! Builds a module from C, C++ or Rust, and reads its header. Each has a folder in the cache.

pub mod carried;
mod clang;
mod header;
mod objects;
mod paths;
mod rust;
mod steps;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::clang::Clang;
use self::paths::Paths;
use self::steps::{Made, Steps};
use crate::bindings::Header;
use crate::workspace::cache::Digest;
use crate::workspace::cargo::packages::Packages;
use crate::workspace::diagnostic::{Diagnostic, Error, Result};
use crate::workspace::files;
use crate::workspace::manifest::declaration::Declaration;
use crate::workspace::threads::Threads;

pub use self::clang::VARIABLES;

/// What a declaration's source code has given.
pub struct Built {
    /// `None` if there was only a header to read.
    pub module: Option<Utf8PathBuf>,
    pub header: Option<Arc<Header>>,
    /// The files that these were made from.
    pub inputs: Vec<Utf8PathBuf>,
    /// Where a new file would be one more source.
    pub searched: Vec<Utf8PathBuf>,
    /// The compiler's, if it has just run.
    pub warnings: Vec<Diagnostic>,
    paths: Paths,
    /// Holds the module, where the cache may not be written.
    _scratch: Option<TempDir>,
}

pub enum Progress<'a> {
    /// Another process is building it.
    Waiting,
    Building(&'a str),
}

pub struct Builder<'a> {
    pub declaration: &'a Declaration,
    /// What its paths are relative to.
    pub base: &'a Utf8Path,
    pub packages: Packages<'a>,
    pub threads: &'a Threads,
    pub observe: &'a (dyn Fn(Progress) + Sync),
}

/// Whether the copy in a vendored crate counts while its inputs are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    Used,
    Ignored,
}

#[derive(Serialize, Deserialize)]
struct Products {
    module: Option<Utf8PathBuf>,
    header: Option<Header>,
}

impl Builder<'_> {
    pub fn build(&self, copies: Copies) -> Result<Built> {
        let (declaration, cache) = (self.declaration, self.packages.cache);
        let paths = Paths::find(self)?;
        let done = |paths: Paths, made: Made<Products>, warnings, scratch| Built {
            module: made.value.module,
            header: made.value.header.map(Arc::new),
            inputs: made.inputs,
            searched: paths.searched.clone(),
            warnings,
            paths,
            _scratch: scratch,
        };
        if copies == Copies::Used
            && let Some(made) = carried::load(declaration, &paths)?
        {
            return Ok(done(paths, made, Vec::new(), None));
        }
        // Checkouts that share a target folder each get their own.
        let owner = Digest::of_value(&declaration.manifest.path());
        let mut folder = cache.guest_folder(&declaration.name, &owner);
        let variables = VARIABLES.map(|name| std::env::var(name).ok());
        let key = cache.key(&(declaration.text(), &paths, variables))?;
        if let Some(made) = Steps::new(cache, &folder).recall("all", &key) {
            return Ok(done(paths, made, Vec::new(), None));
        }
        let (mut scratch, mut _lock) = (None, None);
        if cache.is_writable() {
            _lock = Some(cache.lock(&folder, || (self.observe)(Progress::Waiting))?);
        } else {
            let (kept, path) = files::temporary_folder()?;
            (scratch, folder) = (Some(kept), path);
        }
        let (steps, mut warnings) = (Steps::new(cache, &folder), Vec::new());
        let made = steps.run("all", &key, || self.make(&paths, &steps, &mut warnings))?;
        Ok(done(paths, made, warnings, scratch))
    }

    fn make(
        &self,
        paths: &Paths,
        steps: &Steps,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Made<Products>> {
        let declaration = self.declaration;
        let at = |key| move |error: Error| error.or_at(&declaration.value_place(key));
        let module = steps.path(&format!("{}.wasm", declaration.name));
        let (mut inputs, mut header) = (Vec::new(), None);
        if !paths.sources.is_empty() || !paths.headers.is_empty() {
            let key = if paths.sources.is_empty() {
                "header"
            } else {
                "sources"
            };
            let clang = Clang::find(self, paths, steps).map_err(at(key))?;
            if !paths.headers.is_empty() {
                let made = header::read(&clang, paths, steps).map_err(at("header"))?;
                inputs.extend(made.inputs);
                header = Some(made.value);
            }
            if !paths.sources.is_empty() {
                let program = objects::Program {
                    builder: self,
                    clang: &clang,
                    paths,
                    steps,
                    header: header.as_ref(),
                };
                inputs.extend(program.link(&module, warnings).map_err(at("sources"))?);
            }
        }
        if let Some(package) = &paths.package {
            let read = rust::build(self, package, steps, &module, warnings);
            inputs.extend(read.map_err(at("crate"))?);
        }
        inputs.retain(|it| !it.starts_with(steps.folder));
        inputs.sort();
        inputs.dedup();
        let module = declaration.recipe.makes_module().then_some(module);
        Ok(Made {
            inputs,
            outputs: Vec::from_iter(module.clone()),
            value: Products { module, header },
        })
    }
}
