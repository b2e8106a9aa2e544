//! A vendored crate's copy of what was built, with which its users need no compiler for the guest.
//!
//! ```text
//! guest/built.txt     a line that marks it, then JSON: the inputs' checksums, and the header
//! guest/NAME.wasm     the module, unless there was only a header
//! ```

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::paths::Paths;
use super::steps::Made;
use super::{Built, Products};
use crate::bindings::Header;
use crate::workspace::cache::Digest;
use crate::workspace::cargo::lockfile::LOCKFILE;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::files;
use crate::workspace::manifest::MANIFEST;
use crate::workspace::manifest::declaration::Declaration;
use crate::workspace::manifest::ownership::{BUILT, CRATES, GUEST};
use crate::workspace::sources::module_file::checksum;

/// Users commit the record, so a change to it or to [`Header`] needs a new number and a migration.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<H> {
    format: u32,
    /// Of the declaration, and of the list of its sources.
    declaration: Digest,
    inputs: Vec<(Place, u64)>,
    module: Option<u64>,
    header: Option<H>,
}

/// With `/` between folders.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Place {
    Workspace(String),
    Package(String),
}

/// The files of a vendored crate that hold its copy.
pub struct Copy {
    pub record: (Utf8PathBuf, String),
    pub module: Option<(Utf8PathBuf, Vec<u8>)>,
    /// The inputs that lie in the workspace, each with its checksum.
    pub own_inputs: Vec<(Utf8PathBuf, u64)>,
}

impl Paths {
    fn package_folder(&self) -> &Utf8Path {
        self.package.as_ref().unwrap_or(&self.base)
    }

    fn place(&self, path: &Utf8Path) -> Place {
        let from = |folder| Vec::from_iter(&files::relative(path, folder)).join("/");
        match path.starts_with(self.package_folder()) && !path.starts_with(&self.root) {
            true => Place::Package(from(self.package_folder())),
            false => Place::Workspace(from(&self.root)),
        }
    }

    fn resolve(&self, place: &Place) -> Utf8PathBuf {
        files::normalize(&match place {
            Place::Workspace(path) => self.root.join(path),
            Place::Package(path) => self.package_folder().join(path),
        })
    }

    /// Where the record and the module lie.
    fn of_copy(&self, declaration: &Declaration) -> [Utf8PathBuf; 2] {
        let (name, crates) = (&declaration.name, self.root.join(CRATES));
        [BUILT, &format!("{name}.wasm")].map(|it| crates.join(name).join(GUEST).join(it))
    }

    fn digest(&self, declaration: &Declaration) -> Digest {
        let sources = Vec::from_iter(self.sources.iter().map(|it| self.place(it)));
        Digest::of_value(&(declaration.text(), sources))
    }
}

fn checksum_at(path: &Utf8Path) -> Option<u64> {
    fs::read(path).ok().map(|it| checksum(&it))
}

/// The copy, if there is one and nothing that it was made from has changed.
pub(super) fn load(declaration: &Declaration, paths: &Paths) -> Result<Option<Made<Products>>> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let [path, module] = paths.of_copy(declaration);
    let text = fs::read_to_string(&path).unwrap_or_default();
    let json = text.split_once('\n').unwrap_or_default().1;
    if serde_json::from_str(json).is_ok_and(|it: Head| it.format > FORMAT) {
        return Err(Diagnostic::later_format(&path).into());
    }
    // A damaged record is as good as none.
    let Ok(record) = serde_json::from_str::<Record<Header>>(json) else {
        return Ok(None);
    };
    let inputs = Vec::from_iter(record.inputs.iter().map(|it| paths.resolve(&it.0)));
    let is_current = record.format == FORMAT
        && record.declaration == paths.digest(declaration)
        && (inputs.iter().zip(&record.inputs)).all(|(path, it)| checksum_at(path) == Some(it.1))
        && (record.module.is_none() || record.module == checksum_at(&module));
    Ok(is_current.then(|| Made {
        inputs,
        outputs: Vec::new(),
        value: Products {
            module: record.module.map(|_| module),
            header: record.header,
        },
    }))
}

impl Built {
    pub fn copy(&self, declaration: &Declaration) -> Result<Copy> {
        let paths = &self.paths;
        // These change for many reasons that have nothing to do with the guest.
        let unsteady = [LOCKFILE, MANIFEST].map(|it| paths.root.join(it));
        let inputs = self.inputs.iter().filter(|it| !unsteady.contains(it));
        let inputs = Vec::from_iter(inputs.filter_map(|it| Some((it.clone(), checksum_at(it)?))));
        let module = self
            .module
            .as_ref()
            .map(|it| fs::read(it).doing("read", it));
        let module = module.transpose()?;
        let record = Record {
            format: FORMAT,
            declaration: paths.digest(declaration),
            inputs: inputs.iter().map(|it| (paths.place(&it.0), it.1)).collect(),
            module: module.as_deref().map(checksum),
            header: self.header.as_deref(),
        };
        let json = serde_json::to_string(&record).expect("it is plain data");
        let [record, path] = paths.of_copy(declaration);
        Ok(Copy {
            record: (record, json + "\n"),
            module: module.map(|it| (path, it)),
            own_inputs: (inputs
                .into_iter()
                .filter(|it| it.0.starts_with(&paths.root)))
            .collect(),
        })
    }
}
