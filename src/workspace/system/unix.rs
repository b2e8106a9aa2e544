use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use camino::Utf8PathBuf;

use super::Identity;

/// The variable that names the user's folder, and the way from there to programs' caches.
pub const CACHES: (&str, &str) = ("HOME", ".cache");

pub fn identity(file: &File) -> io::Result<Identity> {
    let metadata = file.metadata()?;
    Ok(Identity {
        device: metadata.dev(),
        inode: metadata.ino(),
        changed: Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32),
        is_deleted: metadata.nlink() == 0,
    })
}

pub fn set_mode(file: &mut tempfile::Builder<'_, '_>, mode: u32) {
    file.permissions(Permissions::from_mode(mode));
}

/// For setting its times or flushing it.
pub fn open_for_upkeep(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// What is locked in order to lock `folder`.
pub fn open_folder_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

pub fn is_held(_error: &io::Error) -> bool {
    false
}

/// Fails if another program keeps the file from being replaced or deleted.
pub fn check_removable(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// As it is written in a manifest that other systems read too.
pub fn with_slashes(path: Utf8PathBuf) -> Utf8PathBuf {
    path
}

/// Whether a file of this name is simply a file in its folder.
pub fn is_plain_name(_name: &str) -> bool {
    true
}

/// Runs `command` in our place, so that it gets the signals and gives the exit status. `held`
/// lasts until it has started.
pub fn become_command<T>(command: &mut Command, _held: T) -> io::Error {
    command.exec()
}
