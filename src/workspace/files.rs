//! Paths, and writing a file so that no reader ever sees a part of it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::time::Duration;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf, Utf8Prefix};
use tempfile::{NamedTempFile, TempDir, TempPath};

use super::diagnostic::{Diagnostic, IoContext, Result};
use super::system;

/// Starts the name of a file that is still being written, or whose writer was killed.
const UNFINISHED: &str = ".wasm-native-unfinished-";

pub fn is_unfinished(path: &Utf8Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.starts_with(UNFINISHED))
}

/// Whether an unfinished file is too old to have a writer that is still running.
pub fn is_abandoned(path: &Utf8Path) -> bool {
    is_unfinished(path) && age(path) > Duration::from_secs(600)
}

/// The time since a file was written: none if it is missing.
pub fn age(path: &Utf8Path) -> Duration {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    modified
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}

/// Writes `bytes` beside `path`, ready to be renamed to it and with its permissions.
pub fn stage(path: &Utf8Path, bytes: &[u8]) -> io::Result<TempPath> {
    let mut file = create_beside(path, 0o666)?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}

fn create_beside(path: &Utf8Path, mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    system::set_mode(builder.prefix(UNFINISHED), mode);
    builder.tempfile_in(parent(path))
}

/// Moves a staged file into its place. On Windows `persist` would fail while anyone reads that.
pub fn commit(staged: TempPath, path: &Utf8Path) -> io::Result<()> {
    let staged = staged.keep()?;
    system::rename(&staged, path.as_ref()).inspect_err(|_| _ = fs::remove_file(&staged))
}

/// Keeps out others who ask for the same, until the result is dropped.
pub fn lock_folder(folder: &Utf8Path) -> io::Result<File> {
    let lock = system::open_folder_lock(folder.as_ref())?;
    lock.lock().map(|()| lock)
}

/// A folder in `parent` that is deleted when the first of the two is dropped, unless it has been renamed.
pub fn stage_folder(parent: &Utf8Path) -> io::Result<(TempDir, Utf8PathBuf)> {
    let folder = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .tempdir_in(parent)?;
    let path = Utf8PathBuf::try_from(folder.path().to_owned()).map_err(|it| it.into_io_error())?;
    Ok((folder, path))
}

pub fn write_executable(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = create_beside(path, 0o777)?;
    file.as_file_mut().write_all(bytes)?;
    commit(file.into_temp_path(), path)
}

/// Whether both paths exist and lead to one place.
pub fn are_same(first: &Utf8Path, second: &Utf8Path) -> bool {
    matches!((first.canonicalize(), second.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Whether a regular file is there that is neither empty nor a native executable.
pub fn holds_data(path: &Utf8Path) -> bool {
    // ELF, Mach-O, and Windows programs as Microsoft's and GNU's linkers and as LLVM's start them.
    const PROGRAMS: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\0", b"MZx\0"];
    let mut head = Vec::new();
    let read = |file: File| file.take(4).read_to_end(&mut head);
    path.is_file() && File::open(path).and_then(read).ok() != Some(0) && !PROGRAMS.contains(&&*head)
}

pub fn write_atomically(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    commit(stage(path, bytes)?, path)
}

/// A folder that lasts until the first of the two is dropped.
pub fn temporary_folder() -> Result<(TempDir, Utf8PathBuf)> {
    let folder = tempfile::tempdir().doing("create", "a temporary folder".into())?;
    let path = Utf8PathBuf::try_from(folder.path().to_owned()).map_err(Diagnostic::new)?;
    Ok((folder, path))
}

pub fn is_script(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("js" | "mjs" | "cjs"))
}

pub fn parent(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

/// Resolves `.` and `..` in an absolute path by its text alone, as Cargo does.
pub fn normalize(path: &Utf8Path) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    for component in path.components() {
        match component {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => _ = normal.pop(),
            // After `\\?\`, Windows takes no `/` and patterns match nothing.
            Utf8Component::Prefix(prefix) => normal.push(match prefix.kind() {
                Utf8Prefix::VerbatimDisk(drive) => format!("{}:", char::from(drive)),
                Utf8Prefix::VerbatimUNC(server, share) => format!(r"\\{server}\{share}"),
                _ => prefix.to_string(),
            }),
            other => normal.push(other),
        }
    }
    normal
}

/// The way from the folder `base` to `path`, with `/` between its parts.
pub fn relative(path: &Utf8Path, base: &Utf8Path) -> Utf8PathBuf {
    system::with_slashes(pathdiff::diff_utf8_paths(path, base).unwrap_or_else(|| path.to_owned()))
}

/// The entries of a folder in order of name: none if it cannot be read.
pub fn children(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).collect();
    paths.sort();
    paths
}

/// The regular files under `folder` in order of path, leaving out links and what `enter` rejects.
pub fn walk(folder: &Utf8Path, enter: impl Fn(&Utf8Path) -> bool) -> Vec<Utf8PathBuf> {
    walkdir::WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| {
            !entry.file_type().is_dir() || Utf8Path::from_path(entry.path()).is_some_and(&enter)
        })
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| entry.into_path().try_into().ok())
        .collect()
}
