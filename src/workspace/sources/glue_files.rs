//! The JavaScript that came with a module, and what is remembered of it so that it need not be
//! parsed again.

use std::fs;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::module_file::ModuleFile;
use crate::bindings::{GLUE_BYTES, Glue};
use crate::workspace::cache::{Cache, Digest};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result, shown};
use crate::workspace::files;

pub struct GlueFiles {
    pub glue: Arc<Glue>,
    /// The files that were read.
    pub paths: Vec<Utf8PathBuf>,
    /// Changes with any of them.
    pub digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// Each path that was tried, from the package's root, and the digest of the file there.
    tried: Vec<(String, Option<Digest>)>,
    glue: Option<Glue>,
}

impl GlueFiles {
    pub fn open(cache: &Cache, path: &Utf8Path, module: &ModuleFile) -> Result<Self> {
        let (glue, wasm) = (shown(path), &module.label);
        let help = "set `glue` to the `.js` file that was built with the module";
        if !path.is_file() {
            let message = format!("the glue `{glue}` does not exist");
            return Err(Diagnostic::new(message).help(help).into());
        }
        Ok(Self::recognise(cache, path, module)?.ok_or_else(|| {
            Diagnostic::new(format!("`{glue}` is not glue for `{wasm}`"))
                .note("only what wasm-bindgen and Emscripten write is understood")
                .help(help)
        })?)
    }

    /// Gives `None` for a script that is not glue for this module.
    pub fn recognise(cache: &Cache, path: &Utf8Path, module: &ModuleFile) -> Result<Option<Self>> {
        let mut folders = path.ancestors().skip(1);
        let root = folders.find(|folder| folder.join("package.json").is_file());
        let root = root.unwrap_or(files::parent(path));
        let question = ("glue", root, path, &module.facts.binary);
        let is_unchanged = |(path, known): &(String, Option<Digest>)| {
            digest(cache, &root.join(path)).is_ok_and(|now| now == *known)
        };
        let record = match cache.recall::<Record>(&question)? {
            Some(record) if record.tried.iter().all(is_unchanged) => record,
            _ => {
                let record = read(root, path, module)?;
                cache.remember(&question, &record)?;
                record
            }
        };
        let found = Vec::from_iter(record.tried.iter().filter(|it| it.1.is_some()));
        Ok(record.glue.map(|glue| Self {
            glue: Arc::new(glue),
            paths: found.iter().map(|it| root.join(&it.0)).collect(),
            digest: Digest::of_value(&found),
        }))
    }
}

fn digest(cache: &Cache, path: &Utf8Path) -> Result<Option<Digest>> {
    let digest = path.is_file().then(|| cache.digest(path));
    digest.transpose().doing("read", path)
}

fn read(root: &Utf8Path, path: &Utf8Path, module: &ModuleFile) -> Result<Record> {
    let mut tried = Vec::new();
    let mut load = |name: &str| {
        let path = root.join(name);
        let bytes = match fs::metadata(&path).ok().filter(|it| it.is_file()) {
            Some(file) if file.len() > GLUE_BYTES as u64 => {
                let limit = GLUE_BYTES >> 20;
                return Err(format!("it is larger than {limit} MiB, the limit for glue"));
            }
            Some(_) => Some(fs::read(&path).map_err(|error| error.to_string())?),
            None => None,
        };
        tried.push((name.to_owned(), bytes.as_deref().map(Digest::of_bytes)));
        // As in Node.
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    };
    let first = Vec::from_iter(path.strip_prefix(root).unwrap_or(path)).join("/");
    let glue = module.with_binary(|binary| {
        let glue = Glue::read(&first, &mut load, binary, &module.facts.interface);
        Ok(glue.map_err(|error| {
            let message = format!("cannot use the glue `{}`: {}", shown(path), error.message);
            Diagnostic::new(message).help(error.help)
        })?)
    })?;
    Ok(Record { tried, glue })
}
