//! Deletes what the cache no longer needs. It goes by the names that the cache gives its files,
//! so anything else that has been put there stays.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::entry::{GUESTS, LOCK, PROGRAM, RECORD, RUNNER, open_lock};
use super::{Cache, DAY, Digest, RECORDS, TAG_FILE, functions};
use crate::target::Target;
use crate::workspace::diagnostic::{IoContext, Result};
use crate::workspace::files::{self, age};

const UNUSED_FOR: Duration = DAY.saturating_mul(30);
/// For each module and target: enough to switch between a few branches without compiling.
const VERSIONS_KEPT: usize = 4;

#[derive(Default)]
pub struct Removed {
    pub libraries: usize,
    pub bytes: u64,
}

impl Cache {
    /// Deletes what has long gone unused, and all but the latest few versions of each library.
    pub fn collect(&self) {
        // What cannot be deleted now is tried again after the next compilation.
        _ = self.sweep(|unused_for, newer| unused_for > UNUSED_FOR || newer >= VERSIONS_KEPT);
    }

    /// Deletes everything but the entries that a running build holds.
    pub fn clear(&self) -> Result<Removed> {
        let mut removed = self.sweep(|_, _| true).doing("empty", &self.folder)?;
        let runner = self.folder.join(RUNNER);
        if Self::exists(&self.folder) && runner.is_dir() {
            remove_whole(&runner, &mut removed).doing("delete", &runner)?;
        }
        let tag = self.folder.join(TAG_FILE);
        if Self::exists(&self.folder) && files::children(&self.folder).len() == 1 {
            fs::remove_file(&tag).doing("delete", &tag)?;
            _ = fs::remove_dir(&self.folder);
        }
        Ok(removed)
    }

    /// `is_garbage` takes the time since the last use and the number of newer versions.
    fn sweep(&self, is_garbage: impl Fn(Duration, usize) -> bool) -> io::Result<Removed> {
        let mut removed = Removed::default();
        for folder in files::children(&self.folder) {
            if file_name(&folder) == RECORDS {
                for path in files::children(&folder) {
                    let name = file_name(&path);
                    let is_ours = Digest::is_short(name) || files::is_unfinished(&path);
                    if is_ours && is_garbage(age(&path), 0) {
                        removed.bytes += remove(&path)?;
                    }
                }
            } else if file_name(&folder) == GUESTS {
                for (_, guest) in versions_by_name(&folder).into_values().flatten() {
                    let last_use = files::children(&guest).iter().map(|it| age(it)).min();
                    if is_garbage(last_use.unwrap_or_default(), 0) {
                        remove_whole(&guest, &mut removed)?;
                    }
                }
            } else if file_name(&folder).parse::<Target>().is_ok() {
                for path in files::children(&folder) {
                    let is_ours = path.extension() == Some(functions::EXTENSION)
                        || files::is_unfinished(&path);
                    if is_ours && path.is_file() && is_garbage(age(&path), 0) {
                        removed.bytes += remove(&path)?;
                    }
                }
                for (name, mut versions) in versions_by_name(&folder) {
                    versions.sort();
                    for (newer, (unused_for, entry)) in versions.into_iter().enumerate() {
                        if is_garbage(unused_for, newer) {
                            remove_entry(&entry, &name, &mut removed)?;
                        }
                    }
                }
            } else {
                continue;
            }
            if is_garbage(Duration::ZERO, 0) {
                _ = fs::remove_dir(folder);
            }
        }
        Ok(removed)
    }
}

fn versions_by_name(target: &Utf8Path) -> BTreeMap<String, Vec<(Duration, Utf8PathBuf)>> {
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for entry in files::children(target) {
        if let Some((name, key)) = file_name(&entry).rsplit_once('-')
            && Digest::is_short(key)
        {
            let record = entry.join(RECORD);
            let unused_for = age(if record.exists() { &record } else { &entry });
            versions
                .entry(name.to_owned())
                .or_default()
                .push((unused_for, entry));
        }
    }
    versions
}

fn remove_entry(entry: &Utf8Path, name: &str, removed: &mut Removed) -> io::Result<()> {
    let lock = open_lock(entry)?;
    if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
        return Ok(());
    }
    let (archive, program) = (format!("lib{name}.a"), format!("{name}.{PROGRAM}"));
    for path in files::children(entry) {
        let file = file_name(&path);
        if [&*archive, &program, RECORD].contains(&file) || files::is_unfinished(&path) {
            removed.libraries += usize::from(file == archive);
            removed.bytes += remove(&path)?;
        }
    }
    remove_lock(entry, lock)
}

fn remove_whole(folder: &Utf8Path, removed: &mut Removed) -> io::Result<()> {
    let lock = open_lock(folder)?;
    if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
        return Ok(());
    }
    for path in files::walk(folder, |_| true) {
        removed.bytes += fs::metadata(path)?.len();
    }
    for path in files::children(folder) {
        if path.is_dir() {
            fs::remove_dir_all(path)?;
        } else if file_name(&path) != LOCK {
            remove(&path)?;
        }
    }
    remove_lock(folder, lock)
}

/// Also deletes the folder, if nothing else is in it.
fn remove_lock(folder: &Utf8Path, lock: fs::File) -> io::Result<()> {
    remove(&folder.join(LOCK))?;
    // On some of Windows's file systems, a deleted file stays until it is closed.
    drop(lock);
    _ = fs::remove_dir(folder);
    Ok(())
}

/// Deletes a file and gives its size.
fn remove(path: &Utf8Path) -> io::Result<u64> {
    match fs::metadata(path).and_then(|file| fs::remove_file(path).map(|()| file.len())) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        other => other,
    }
}

fn file_name(path: &Utf8Path) -> &str {
    path.file_name().unwrap_or_default()
}
