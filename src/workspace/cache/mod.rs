//! The cache of compiled libraries, and of the answers that make a warm run quick.
//!
//! ```text
//! CACHEDIR.TAG
//! records/KEY                      a remembered answer, behind its checksum
//! TRIPLE/NAME-KEY/libNAME.a        a library
//! TRIPLE/NAME-KEY/NAME.run         or a program that `exec` has linked
//! TRIPLE/NAME-KEY/entry            its digest and report; written last
//! TRIPLE/NAME-KEY/lock
//! TRIPLE/NAME.functions            the functions of its latest library, one by one
//! guests/NAME-KEY/                 a module that is built from source code, and its parts
//! runner/                          the Cargo package that links such programs
//! ```
//!
//! Every file is replaced whole and checked when it is read, so whatever is lost or damaged is
//! simply made again. The cache needs no workspace.

mod collect;
mod digest;
mod entry;
mod functions;

use std::fs;
use std::io;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::digest::Digest;
pub use self::entry::{Entry, Stored};
use super::diagnostic::{Diagnostic, IoContext, Result};
use super::files::{self, age};
use super::system;

/// The cache's folder under Cargo's target directory.
pub const FOLDER: &str = "wasm-native";
const RECORDS: &str = "records";
const TAG_FILE: &str = "CACHEDIR.TAG";
const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
                   # This file is a cache directory tag created by cargo wasm-native.\n";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

pub struct Cache {
    folder: Utf8PathBuf,
    access: Access,
    tool: OnceLock<Digest>,
}

/// The running program.
pub fn tool_path() -> Result<Utf8PathBuf> {
    let path = std::env::current_exe()
        .and_then(|path| Utf8PathBuf::try_from(path).map_err(|error| error.into_io_error()));
    Ok(path.map_err(|error| Diagnostic::new(format!("cannot find this program's file: {error}")))?)
}

/// For what all of a user's workspaces share.
pub fn user_folder() -> Option<Utf8PathBuf> {
    let variable = |name| Some(Utf8PathBuf::from(std::env::var(name).ok()?));
    let absolute = |name| variable(name).filter(|it| it.is_absolute());
    let (home, inside) = system::CACHES;
    let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute(home)?.join(inside)));
    Some(caches?.join(env!("CARGO_PKG_NAME")))
}

impl Cache {
    /// Nothing is created until there is something to store.
    pub fn new(folder: Utf8PathBuf, access: Access) -> Self {
        Self {
            folder,
            access,
            tool: OnceLock::new(),
        }
    }

    pub fn exists(folder: &Utf8Path) -> bool {
        fs::read(folder.join(TAG_FILE)).is_ok_and(|tag| tag == TAG.as_bytes())
    }

    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    pub fn is_writable(&self) -> bool {
        self.access == Access::ReadWrite
    }

    /// A key made of `question` and of this very build of the tool.
    pub fn key(&self, question: &impl Serialize) -> Result<Digest> {
        let tool = match self.tool.get() {
            Some(tool) => tool,
            None => {
                let path = tool_path()?;
                let digest = self.digest(&path).doing("read", &path)?;
                self.tool.get_or_init(|| digest)
            }
        };
        Ok(Digest::of_value(&(tool, question)))
    }

    /// The answer that this build of the tool last gave to `question`.
    pub fn recall<T: DeserializeOwned>(&self, question: &impl Serialize) -> Result<Option<T>> {
        Ok(self.read_record(&self.record_path(&self.key(question)?)))
    }

    pub fn remember(&self, question: &impl Serialize, answer: &impl Serialize) -> Result<()> {
        // An answer that cannot be stored is only worked out again.
        _ = self.write_record(&self.record_path(&self.key(question)?), answer);
        Ok(())
    }

    pub fn memoize<T: Serialize + DeserializeOwned>(
        &self,
        question: &impl Serialize,
        answer: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(answer) = self.recall(question)? {
            return Ok(answer);
        }
        let answer = answer()?;
        self.remember(question, &answer)?;
        Ok(answer)
    }

    /// A file that is rewritten only when `state` changes, for a build script to watch. A script
    /// that writes it passes `dated`, a time before its own start, or Cargo would run it again.
    pub fn witness(
        &self,
        subject: &str,
        state: &Digest,
        dated: Option<SystemTime>,
    ) -> Result<Utf8PathBuf> {
        let path = self.record_path(&Digest::of_value(&("witness", subject)));
        if self.is_writable() && read_checked::<Digest>(&path).as_ref() != Some(state) {
            self.write_record(&path, state).doing("write", &path)?;
            if let Some(time) = dated {
                set_modified(&path, time).doing("write", &path)?;
            }
        }
        Ok(path)
    }

    fn record_path(&self, key: &Digest) -> Utf8PathBuf {
        self.folder.join(RECORDS).join(key.short())
    }

    /// Reads a record and, at most once a day, marks it as still in use.
    pub fn read_record<T: DeserializeOwned>(&self, path: &Utf8Path) -> Option<T> {
        let value = read_checked(path)?;
        if self.is_writable() && age(path) > DAY {
            _ = set_modified(path, SystemTime::now());
        }
        Some(value)
    }

    pub fn write_record(&self, path: &Utf8Path, value: &impl Serialize) -> io::Result<()> {
        if !self.is_writable() {
            return Ok(());
        }
        let json = serde_json::to_string(value)?;
        self.create(files::parent(path))?;
        let record = format!("{}\n{json}", Digest::of_bytes(json.as_bytes()));
        files::write_atomically(path, record.as_bytes())
    }

    /// Creates a folder of the cache.
    fn create(&self, folder: &Utf8Path) -> io::Result<()> {
        // Cargo tags its target directory for backup tools only when it creates it itself.
        let above = files::parent(&self.folder);
        let untagged = [
            (above, !above.exists()),
            (&self.folder, !Self::exists(&self.folder)),
        ];
        fs::create_dir_all(folder)?;
        for (folder, _) in untagged.into_iter().filter(|(_, untagged)| *untagged) {
            files::write_atomically(&folder.join(TAG_FILE), TAG.as_bytes())?;
        }
        Ok(())
    }
}

fn read_checked<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    let record = fs::read_to_string(path).ok()?;
    let (checksum, json) = record.split_once('\n')?;
    let is_intact = Digest::of_bytes(json.as_bytes()).to_string() == checksum;
    is_intact.then(|| serde_json::from_str(json).ok())?
}

fn set_modified(path: &Utf8Path, time: SystemTime) -> io::Result<()> {
    system::open_for_upkeep(path.as_ref())?.set_modified(time)
}
