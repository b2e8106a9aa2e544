//! Libraries carried inside the binding crates, for users without the tool.

use std::collections::BTreeSet;
use std::fs;

use camino::Utf8Path;

use super::changes::Changes;
use super::index::{FORMAT, Index, Library, ModuleFile};
use crate::target::{Cpu, Target};
use crate::workspace::cache::Digest;
use crate::workspace::cargo::toolchain;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::files;
use crate::workspace::library::Compiler;
use crate::workspace::manifest::declaration::Declaration;
use crate::workspace::manifest::members::Workspace;
use crate::workspace::manifest::ownership;
use crate::workspace::manifest::ownership::GeneratedCrate;
use crate::workspace::manifest::source::Source;
use crate::workspace::project::Module;
use crate::workspace::sources::module_file::checksum;

const INDEX: &str = "lib/index.txt";
const TOOL: &str = env!("CARGO_PKG_VERSION");

pub enum Vendoring {
    /// Keep the crates as vendored as they are, and their libraries current.
    Keep,
    /// Carry freshly compiled libraries for exactly these targets, which may be none.
    For(Vec<Target>),
}

impl Vendoring {
    pub fn targets(&self, workspace: &Workspace) -> Result<Vec<Target>> {
        let mut triples = BTreeSet::new();
        match self {
            Self::For(targets) => triples.extend(targets.iter().map(Target::to_string)),
            Self::Keep => {
                let crates = files::children(&workspace.crates_folder());
                let indexes = crates.iter().map(|folder| folder.join(INDEX));
                // The libraries must not be lost with their index.
                for path in indexes.clone().filter(|path| ownership::is_vacant(path)) {
                    let files = files::walk(files::parent(&path), |_| true);
                    let libraries = files.iter().filter(|file| {
                        file.extension() == Some("a") && ownership::is_generated(file)
                    });
                    triples.extend(
                        libraries.filter_map(|file| Some(file.parent()?.file_name()?.to_owned())),
                    );
                }
                for path in indexes.filter(|path| ownership::is_generated(path)) {
                    let text = fs::read_to_string(&path).doing("read", &path)?;
                    let index = Index::parse(&text);
                    if index.format != FORMAT {
                        return Err(Diagnostic::later_format(&path).into());
                    }
                    triples.extend(index.libraries.into_iter().map(|library| library.triple));
                }
            }
        }
        toolchain::parse_targets(&triples)
    }
}

/// The instructions for a script whose carried library we cannot judge, because another release
/// vendored it or the crate has left its workspace. It must build as it would without the tool.
pub fn leave_as_carried(folder: &Utf8Path) -> Option<Vec<String>> {
    if GeneratedCrate::at(folder).is_none() {
        return Some(Vec::new());
    }
    let index = Index::parse(&fs::read_to_string(folder.join(INDEX)).ok()?);
    if index.tool == TOOL {
        return None;
    }
    let files = index.module.iter().chain(&index.inputs);
    let present = files.filter_map(|it| Some((fs::read(folder.join(&it.path)).ok()?, it)));
    let watch = |(file, vendored): (Vec<u8>, &ModuleFile)| {
        (vendored.checksum == Some(checksum(&file)))
            .then(|| format!("cargo::rerun-if-changed={}", vendored.path))
    };
    present.map(watch).collect()
}

pub fn is_vendored(folder: &Utf8Path) -> bool {
    folder.join(INDEX).exists()
}

/// Whether the crate in `folder` was vendored from a download, with this very declaration. Its
/// library is then right, and a build needs no copy of the download.
pub fn stands_for_download(folder: &Utf8Path, declaration: &Declaration) -> bool {
    let index = Index::parse(&fs::read_to_string(folder.join(INDEX)).unwrap_or_default());
    index.download.is_some() && index.download == download_digest(declaration)
}

fn download_digest(declaration: &Declaration) -> Option<String> {
    let digest = Digest::of_value(&declaration.text());
    matches!(declaration.source, Source::Remote(_)).then(|| digest.short().to_owned())
}

pub fn source(module: &Module, bindings: &Digest) -> Digest {
    let cpus: Vec<_> = module
        .declaration
        .cpus
        .iter()
        .map(|cpu| cpu.name())
        .collect();
    Digest::of_value(&(
        &module.file.facts.binary,
        &module.file.options,
        cpus,
        bindings,
    ))
}

/// Adds a crate's libraries and their index to `changes`. With a cache that may not be written,
/// a stale library is noted without being compiled.
pub fn carry(
    module: &Module,
    bindings: &Digest,
    targets: &[Target],
    vendoring: &Vendoring,
    compiler: &Compiler,
    changes: &mut Changes,
) -> Result<()> {
    let index_path = module.folder.join(INDEX);
    let old_text = fs::read_to_string(&index_path).unwrap_or_default();
    let old_libraries = Index::parse(&old_text).libraries;
    let link_name = module.link_name();
    let declaration = &module.declaration;
    let is_own_file = declaration.source == Source::Manifest && !declaration.recipe.makes_module();
    let described = |path: &Utf8Path, checksum| ModuleFile {
        checksum: Some(checksum),
        path: files::relative(path, &module.folder).into(),
    };
    let mut index = Index {
        format: FORMAT.to_owned(),
        tool: TOOL.to_owned(),
        source: source(module, bindings).short().to_owned(),
        link: link_name.to_string(),
        module: is_own_file.then(|| described(&module.file.path, module.file.facts.checksum)),
        inputs: Vec::new(),
        download: download_digest(&module.declaration),
        libraries: Vec::new(),
    };
    if let Some(built) = &module.built {
        let copy = built.copy(declaration)?;
        (index.inputs).extend(copy.own_inputs.iter().map(|it| described(&it.0, it.1)));
        changes.generate(copy.record.0, &copy.record.1)?;
        match copy.module {
            Some((path, bytes)) if fs::read(&path).is_ok_and(|it| it == bytes) => {
                changes.keep(path)
            }
            Some((path, bytes)) => changes.claim(path, bytes),
            None => {}
        }
    }
    for target in targets {
        // Its users' flags are unknown, so every variant goes in.
        let cpus = Cpu::all(target.arch());
        let path = module.folder.join(format!("lib/{target}/lib{link_name}.a"));
        let symbol = module.job(target, &cpus).symbol();
        let triple = target.to_string();
        let entry = |digest: &Digest| Library {
            triple: triple.clone(),
            symbol: symbol.clone(),
            digest: digest.short().to_owned(),
        };
        let present = compiler.cache.digest(&path).ok();
        let is_current = present
            .as_ref()
            .is_some_and(|digest| old_libraries.contains(&entry(digest)));

        let bytes = match vendoring {
            Vendoring::Keep if is_current => None,
            _ if !compiler.cache.is_writable() => Some(Vec::new()),
            _ => {
                let library = module.library(compiler, target, &cpus)?;
                Some(fs::read(&library.path).doing("read", &library.path)?)
            }
        };
        let digest = bytes
            .as_deref()
            .map(Digest::of_bytes)
            .or(present.clone())
            .expect("one of the two");
        index.libraries.push(entry(&digest));
        match bytes.filter(|_| present != Some(digest)) {
            None => changes.keep(path),
            // The index vouches for a library that is too damaged to look like one.
            Some(bytes) if old_libraries.iter().any(|old| old.triple == triple) => {
                changes.claim(path, bytes)
            }
            Some(bytes) => changes.overwrite(path, bytes)?,
        }
    }
    changes.generate(index_path, &index.to_string())
}
