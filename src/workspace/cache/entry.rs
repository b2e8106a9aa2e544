//! One library's folder in the cache, and its lock.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Cache, Digest};
use crate::target::Target;
use crate::workspace::diagnostic::{IoContext, Result};
use crate::workspace::files;

pub(super) const RECORD: &str = "entry";
pub(super) const LOCK: &str = "lock";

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
}

impl Entry<'_> {
    pub fn archive(&self) -> &Utf8Path {
        &self.archive
    }

    /// Keeps others from writing or collecting the entry until the result is dropped.
    pub fn lock(&self, on_wait: impl Fn()) -> Result<File> {
        let path = self.folder.join(LOCK);
        loop {
            self.cache
                .create(&self.folder)
                .doing("create", &self.folder)?;
            let file = match open_lock(&self.folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other.doing("create", &path)?,
            };
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                on_wait();
                file.lock().doing("lock", &path)?;
            }
            // The entry may have been collected while we waited.
            if file.metadata().doing("lock", &path)?.nlink() > 0 {
                return Ok(file);
            }
        }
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
        files::write_atomically(&self.archive, archive).doing("write", &self.archive)?;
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
        .append(true)
        .open(entry.join(LOCK))
}
