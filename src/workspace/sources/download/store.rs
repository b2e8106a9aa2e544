//! The folder of downloads.
//!
//! ```text
//! NAME-KEY/files/    one download, unpacked; KEY covers what was asked for and the hash of what came
//! NAME-KEY/record    that hash, and the hash of each file
//! NAME-KEY.latest    the hash of what last came; KEY covers what was asked for and the registry
//! ```
//!
//! A download is put together elsewhere and then renamed, so it appears whole or not at all.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Wanted, archive, embedded};
use crate::profile::fingerprint;
use crate::workspace::cache::{self, Cache, Digest};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::manifest::names;
use crate::workspace::manifest::source::Remote;
use crate::workspace::{files, system};

/// Part of every key. Change it with what a download's folder holds.
const LAYOUT: u32 = 1;
const FILES: &str = "files";
const RECORD: &str = "record";
const LATEST: &str = "latest";

pub struct Store {
    folder: Utf8PathBuf,
}

pub struct Download {
    pub remote: Remote,
    /// What the paths of its files are relative to.
    pub folder: Utf8PathBuf,
    record: Record,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A module's file by itself.
    Module,
    /// The files of an archive, or a script by itself.
    Package,
}

#[derive(Serialize, Deserialize)]
struct Record {
    sha256: String,
    kind: Kind,
    /// The one folder that holds all of an archive, if there is one.
    top: Utf8PathBuf,
    /// Each with its SHA-256.
    files: BTreeMap<Utf8PathBuf, String>,
    /// The modules that we have taken out of scripts, each with its script.
    embedded: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
}

impl Download {
    /// Of the bytes that were received.
    pub fn sha256(&self) -> &str {
        &self.record.sha256
    }

    pub fn kind(&self) -> Kind {
        self.record.kind
    }

    /// In order of path.
    pub fn files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.record.files.keys().map(Utf8PathBuf::as_path)
    }

    /// The script that the module at `path` was taken out of.
    pub fn script_of(&self, path: &Utf8Path) -> Option<&Utf8Path> {
        self.record.embedded.get(path).map(Utf8PathBuf::as_path)
    }

    pub(super) fn has(&self, sha256: &str) -> bool {
        self.record.has(sha256)
    }

    /// Reads the files only if one has been touched since this cache last saw them.
    pub(super) fn is_intact(&self, cache: &Cache) -> Result<bool> {
        let changed = |path| Cache::change_time(&self.folder.join(path)).ok();
        let changes = Vec::from_iter(self.files().map(changed));
        cache.memoize(&("download", &self.folder, &self.record, changes), || {
            Ok(self.matches_record())
        })
    }

    fn matches_record(&self) -> bool {
        self.record.files.iter().all(|(path, sha256)| {
            fs::read(self.folder.join(path)).is_ok_and(|bytes| fingerprint(&bytes) == *sha256)
        })
    }
}

impl Record {
    fn has(&self, sha256: &str) -> bool {
        let mut modules = self.files.iter().filter(|it| is_module(it.0));
        self.sha256 == sha256 || modules.any(|(_, hash)| hash == sha256)
    }
}

fn is_module(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("wasm" | "wat"))
}

impl Store {
    pub fn open() -> Result<Self> {
        let folder = cache::user_folder().ok_or_else(|| {
            Diagnostic::new(format!(
                "found no place for downloads, since `{}` is not set",
                system::CACHES.0
            ))
            .help("set `XDG_CACHE_HOME` to a folder")
        })?;
        Ok(Self {
            folder: folder.join("downloads"),
        })
    }

    pub fn find(&self, remote: &Remote, sha256: &str) -> Option<Download> {
        let entry = self.path(remote, &sha256);
        let record: Record = serde_json::from_slice(&fs::read(entry.join(RECORD)).ok()?).ok()?;
        (record.sha256 == sha256).then(|| Download {
            remote: remote.clone(),
            folder: files::normalize(&entry.join(FILES).join(&record.top)),
            record,
        })
    }

    /// Two registries may mean different packages by one name.
    pub fn find_latest(&self, remote: &Remote, registry: Option<&str>) -> Option<Download> {
        let latest = self.path(remote, &registry).with_extension(LATEST);
        self.find(remote, &fs::read_to_string(latest).ok()?)
    }

    /// Stores nothing unless `bytes` are what is wanted.
    pub fn insert(&self, wanted: Wanted, registry: Option<&str>, bytes: &[u8]) -> Result<Download> {
        let remote = wanted.remote;
        fs::create_dir_all(&self.folder).doing("create", &self.folder)?;
        let leftovers = files::children(&self.folder).into_iter();
        for path in leftovers.filter(|path| files::is_abandoned(path)) {
            _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
        let (_staged, stage) = files::stage_folder(&self.folder).doing("write in", &self.folder)?;
        let record = unpack(remote, bytes, &stage.join(FILES))?;
        if wanted.sha256.is_some_and(|pin| !record.has(pin)) {
            return Err(
                Diagnostic::new(format!("`{remote}` does not match its `sha256`"))
                    .note(format!("the download's hash is {}", record.sha256))
                    .help("put that hash in the declaration only if you meant to change the module")
                    .into(),
            );
        }
        let json = serde_json::to_vec(&record).expect("it is plain data");
        fs::write(stage.join(RECORD), json).doing("write in", &stage)?;

        // Another process may be storing the same, or using what it has just stored.
        let _lock = files::lock_folder(&self.folder).doing("lock", &self.folder)?;
        let find = || self.find(remote, &record.sha256);
        let entry = self.path(remote, &record.sha256);
        if !find().is_some_and(|it| it.matches_record()) {
            _ = fs::remove_dir_all(&entry);
            system::rename(stage.as_ref(), entry.as_ref()).doing("write", &entry)?;
        }
        let latest = self.path(remote, &registry).with_extension(LATEST);
        files::write_atomically(&latest, record.sha256.as_bytes()).doing("write", &latest)?;
        Ok(find().ok_or_else(|| Diagnostic::new(format!("`{entry}` was deleted meanwhile")))?)
    }

    /// Goes by the names that it gives, so anything else that has been put there stays.
    pub fn clear(&self) -> Result<(usize, u64)> {
        let (mut count, mut bytes) = (0, 0);
        for path in files::children(&self.folder) {
            let key = path.file_stem().and_then(|stem| stem.rsplit_once('-'));
            if !key.is_some_and(|(_, key)| Digest::is_short(key)) && !files::is_abandoned(&path) {
                continue;
            }
            if path.is_dir() {
                let inside = files::walk(&path, |_| true);
                let sizes = inside.iter().filter_map(|it| it.metadata().ok());
                bytes += sizes.map(|it| it.len()).sum::<u64>();
                count += usize::from(!files::is_unfinished(&path));
                fs::remove_dir_all(&path).doing("delete", &path)?;
            } else {
                fs::remove_file(&path).doing("delete", &path)?;
            }
        }
        _ = fs::remove_dir(&self.folder);
        Ok((count, bytes))
    }

    fn path(&self, remote: &Remote, detail: &impl Serialize) -> Utf8PathBuf {
        let key = Digest::of_value(&(LAYOUT, remote.entry(), detail));
        let name = names::for_file(remote.last_name().into());
        self.folder.join(format!("{name}-{}", key.short()))
    }
}

fn unpack(remote: &Remote, bytes: &[u8], folder: &Utf8Path) -> Result<Record> {
    fs::create_dir(folder).doing("create", folder)?;
    let mut kind = Kind::Package;
    if matches!(remote, Remote::Npm(_)) || archive::is_gzip(bytes) {
        archive::unpack(&remote.to_string(), bytes, folder)?;
    } else {
        let served = Utf8Path::new(remote.last_name());
        let extension = served.extension().filter(|_| files::is_script(served));
        if extension.is_none() {
            kind = Kind::Module;
        }
        let name = format!(
            "{}.{}",
            names::for_file(served),
            extension.unwrap_or("wasm")
        );
        fs::write(folder.join(name), bytes).doing("write in", folder)?;
    }
    let root = match &files::children(folder)[..] {
        [top] if top.is_dir() => top.clone(),
        _ => folder.to_owned(),
    };
    let mut record = Record {
        sha256: fingerprint(bytes),
        kind,
        top: files::relative(&root, folder),
        files: BTreeMap::new(),
        embedded: BTreeMap::new(),
    };
    for path in files::walk(&root, |_| true) {
        let contents = fs::read(&path).doing("read", &path)?;
        let name = files::relative(&path, &root);
        let modules = files::is_script(&path).then(|| embedded::modules(&contents));
        let modules = modules.unwrap_or_default();
        for (index, module) in modules.iter().enumerate() {
            let taken = Utf8PathBuf::from(match modules.len() {
                1 => format!("{name}.wasm"),
                _ => format!("{name}.{}.wasm", index + 1),
            });
            // A file of the package's own comes first.
            if !root.join(&taken).exists() {
                fs::write(root.join(&taken), module).doing("write in", &root)?;
                record.files.insert(taken.clone(), fingerprint(module));
                record.embedded.insert(taken, name.clone());
            }
        }
        record.files.insert(name, fingerprint(&contents));
    }
    Ok(record)
}
