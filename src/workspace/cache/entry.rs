//! One library's folder in the cache, and its lock.

use std::fs::{self, File, TryLockError};
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Cache, Digest};
use crate::target::Target;
use crate::workspace::diagnostic::{IoContext, Result};
use crate::workspace::{files, system};

pub(super) const RECORD: &str = "entry";
pub(super) const LOCK: &str = "lock";
/// The extension of a linked program.
pub(super) const PROGRAM: &str = "run";
/// The folder of the Cargo package that programs are linked with.
pub(super) const RUNNER: &str = "runner";
pub(super) const GUESTS: &str = "guests";

pub struct Entry<'a> {
    cache: &'a Cache,
    folder: Utf8PathBuf,
    archive: Utf8PathBuf,
}

/// What the cache holds for an entry.
pub enum Stored<T> {
    Missing,
    Damaged,
    Intact(T),
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    archive: Digest,
    details: T,
}

impl Cache {
    /// `name` must be fit for a file's name.
    pub fn entry(&self, target: &Target, name: &str, key: &Digest) -> Entry<'_> {
        let folder = self.folder.join(format!("{target}/{name}-{}", key.short()));
        Entry {
            cache: self,
            archive: folder.join(format!("lib{name}.a")),
            folder,
        }
    }

    /// An entry whose file is an executable.
    pub fn program_entry(&self, target: &Target, name: &str, key: &Digest) -> Entry<'_> {
        let mut entry = self.entry(target, name, key);
        entry.archive.set_file_name(format!("{name}.{PROGRAM}"));
        entry
    }

    /// The folder in which programs are linked, and its lock.
    pub fn lock_runner(&self, on_wait: impl Fn()) -> Result<(Utf8PathBuf, File)> {
        let folder = self.folder.join(RUNNER);
        self.lock(&folder, on_wait).map(|lock| (folder, lock))
    }

    pub fn guest_folder(&self, name: &str, owner: &Digest) -> Utf8PathBuf {
        self.folder
            .join(GUESTS)
            .join(format!("{name}-{}", owner.short()))
    }

    pub fn lock(&self, folder: &Utf8Path, on_wait: impl Fn()) -> Result<File> {
        let path = folder.join(LOCK);
        loop {
            self.create(folder).doing("create", folder)?;
            let file = match open_lock(folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other.doing("create", &path)?,
            };
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                on_wait();
                file.lock().doing("lock", &path)?;
            }
            // The entry may have been collected while we waited.
            if !system::identity(&file).doing("lock", &path)?.is_deleted {
                return Ok(file);
            }
        }
    }
}

impl Entry<'_> {
    pub fn archive(&self) -> &Utf8Path {
        &self.archive
    }

    /// Keeps others from writing or collecting the entry until the result is dropped.
    pub fn lock(&self, on_wait: impl Fn()) -> Result<File> {
        self.cache.lock(&self.folder, on_wait)
    }

    pub fn load<T: for<'de> Deserialize<'de>>(&self) -> Stored<T> {
        let path = self.folder.join(RECORD);
        match self.cache.read_record::<Record<T>>(&path) {
            Some(record)
                if self
                    .cache
                    .digest(&self.archive)
                    .is_ok_and(|now| now == record.archive) =>
            {
                Stored::Intact(record.details)
            }
            None if !path.exists() => Stored::Missing,
            _ => Stored::Damaged,
        }
    }

    /// Call this with the lock held.
    pub fn store(&self, archive: &[u8], details: &impl Serialize) -> Result<()> {
        for path in files::children(&self.folder) {
            if files::is_unfinished(&path) {
                _ = fs::remove_file(path);
            }
        }
        let write = match self.archive.extension() {
            Some(PROGRAM) => files::write_executable,
            _ => files::write_atomically,
        };
        write(&self.archive, archive).doing("write", &self.archive)?;
        // Stamps the archive now, so that the next run need not read it.
        self.cache
            .digest(&self.archive)
            .doing("read", &self.archive)?;
        let record = Record {
            archive: Digest::of_bytes(archive),
            details,
        };
        let path = self.folder.join(RECORD);
        self.cache
            .write_record(&path, &record)
            .doing("write", &path)
    }
}

pub(super) fn open_lock(entry: &Utf8Path) -> io::Result<File> {
    File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(entry.join(LOCK))
}
