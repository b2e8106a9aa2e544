//! Finds the module that is meant in a download.

use std::fs;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use indicatif::HumanBytes;
use wasmparser::{Parser, Payload};

use super::download::{Download, Kind};
use crate::workspace::cache::{Cache, Digest};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::{files, system};

const MOST_LISTED: usize = 30;

/// The module's path in the download. `named` may be a script that embeds it.
pub fn find(download: &Download, named: Option<&Utf8Path>, cache: &Cache) -> Result<Utf8PathBuf> {
    let remote = &download.remote;
    let modules = download.files().filter(|it| it.extension() == Some("wasm"));
    let (embedded, own): (Vec<_>, Vec<_>) =
        modules.partition(|it| download.script_of(it).is_some());
    let named = named.map(|path| {
        let parts = path.components().filter(|it| *it != Utf8Component::CurDir);
        system::with_slashes(parts.collect())
    });
    let (holder, choices) = match named {
        Some(_) if download.kind() == Kind::Module => {
            let message = format!("`{remote}` is not an archive, so there is no file to choose");
            return Err(Diagnostic::new(message).help("leave out the path").into());
        }
        Some(path) if !download.files().any(|it| it == path) => {
            let all = own.iter().chain(&embedded).map(|it| it.as_str());
            let missing = Diagnostic::new(format!("`{remote}` has no file `{path}`"));
            return Err(missing.suggest(path.as_str(), all).into());
        }
        Some(path) if files::is_script(&path) => {
            let inside = embedded.into_iter();
            let inside = inside.filter(|it| download.script_of(it) == Some(&path));
            (remote.with_path(path.as_str()), inside.collect())
        }
        Some(path) => return Ok(path),
        None if own.is_empty() => (remote.to_string(), embedded),
        None => (remote.to_string(), own),
    };
    let question = ("programs", download.sha256(), &choices);
    let distinct = cache.memoize(&question, || distinct(download, &choices))?;
    match &distinct[..] {
        [only] => Ok(only.clone()),
        [] => Err(Diagnostic::new(format!("`{holder}` holds no module"))
            .note("it has no `.wasm` file, and none as base64 in JavaScript")
            .help("the module may be in a package that this one depends on")
            .into()),
        several => Err(listing(download, &holder, several).into()),
    }
}

/// One path for each program, the shortest of those that hold it.
fn distinct(download: &Download, paths: &[&Utf8Path]) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = paths.to_vec();
    paths.sort_by_key(|path| path.components().count());
    let (mut seen, mut kept) = (Vec::new(), Vec::new());
    for path in paths {
        let file = download.folder.join(path);
        let bytes = fs::read(&file).doing("read", &file)?;
        let program = program(&bytes).unwrap_or_else(|_| Digest::of_bytes(&bytes));
        if !seen.contains(&program) {
            seen.push(program);
            kept.push(path.to_owned());
        }
    }
    Ok(kept)
}

/// Equal for builds of one program for several loaders. Those differ in where their imports are
/// said to come from, and in custom sections.
fn program(module: &[u8]) -> wasmparser::Result<Digest> {
    let mut parts = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::CustomSection(_) => {}
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    parts.push(Digest::of_value(&(import.name, format!("{:?}", import.ty))));
                }
            }
            other => {
                let range = other.as_section().map(|(_, range)| range);
                let bytes = range.and_then(|it| module.get(it.start as usize..it.end as usize));
                parts.extend(bytes.map(Digest::of_bytes));
            }
        }
    }
    Ok(Digest::of_value(&parts))
}

fn listing(download: &Download, holder: &str, paths: &[Utf8PathBuf]) -> Diagnostic {
    let line = |path: &Utf8PathBuf| {
        let size = download
            .folder
            .join(path)
            .metadata()
            .map_or(0, |it| it.len());
        format!("\n{path} ({})", HumanBytes(size))
    };
    let mut lines = String::from_iter(paths.iter().take(MOST_LISTED).map(line));
    if paths.len() > MOST_LISTED {
        lines += "\n...";
    }
    let first = paths[0].as_str();
    Diagnostic::new(format!(
        "`{holder}` holds {} different modules",
        paths.len()
    ))
    .note(format!("they are{lines}"))
    .help(format!(
        "choose one: declare it with `path = {first:?}`, or give a command `{}`",
        download.remote.with_path(first)
    ))
}
