use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use camino::Utf8PathBuf;
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, DELETE, FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

use super::Identity;

pub const CACHES: (&str, &str) = ("LOCALAPPDATA", "");

pub fn identity(file: &File) -> io::Result<Identity> {
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    let mut times = FILE_BASIC_INFO::default();
    let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
    // SAFETY: the handle is open, and each call gets the record that it fills in.
    if unsafe {
        GetFileInformationByHandle(handle, &mut info) == 0
            || GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size)
                == 0
    } {
        return Err(io::Error::last_os_error());
    }
    let ticks = match times.ChangeTime {
        // FAT does not keep it.
        0 => times.LastWriteTime,
        ticks => ticks,
    };
    Ok(Identity {
        device: info.dwVolumeSerialNumber.into(),
        inode: u64::from(info.nFileIndexHigh) << 32 | u64::from(info.nFileIndexLow),
        changed: Duration::from_nanos(ticks.saturating_sub(TICKS_BEFORE_1970).max(0) as u64)
            .saturating_mul(100),
        is_deleted: info.nNumberOfLinks == 0,
    })
}

pub fn set_mode(_file: &mut tempfile::Builder<'_, '_>, _mode: u32) {}

pub fn open_for_upkeep(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

/// A folder cannot be locked, so an empty file among the temporary ones stands for it.
pub fn open_folder_lock(folder: &Path) -> io::Result<File> {
    let key = blake3::hash(folder.canonicalize()?.as_os_str().as_encoded_bytes());
    let name = format!("{}-{:.24}.lock", env!("CARGO_PKG_NAME"), key.to_hex());
    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    options.open(std::env::temp_dir().join(name))
}

/// Whether this is what comes of a file that another program has open.
pub fn is_held(error: &io::Error) -> bool {
    let code = error.raw_os_error().map(i32::cast_unsigned);
    matches!(code, Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
}

/// Virus scanners and indexers hold a new file for a moment.
fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for millis in [1, 10, 50, 200, 700] {
        match attempt() {
            Err(error) if is_held(&error) => std::thread::sleep(Duration::from_millis(millis)),
            other => return other,
        }
    }
    attempt()
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| fs::rename(from, to))
}

pub fn check_removable(path: &Path) -> io::Result<()> {
    patiently(|| File::options().access_mode(DELETE).open(path)).map(drop)
}

pub fn with_slashes(path: Utf8PathBuf) -> Utf8PathBuf {
    match path.as_str().starts_with(r"\\?\") {
        true => path,
        false => path.as_str().replace('\\', "/").into(),
    }
}

/// A colon names a drive or a stream. For a device, the system gives a path outside the folder.
pub fn is_plain_name(name: &str) -> bool {
    let folder = Path::new(r"C:\folder");
    let is_inside = |full: std::path::PathBuf| full.parent() == Some(folder);
    !name.contains(':') && std::path::absolute(folder.join(name)).is_ok_and(is_inside)
}

/// There is no `exec`, so this process waits. The console sends Ctrl-C to both, and it is for the
/// command to say what that means.
pub fn become_command<T>(command: &mut Command, held: T) -> io::Error {
    // Ignoring it outright would be inherited.
    extern "system" fn leave_it_to_the_command(_event: u32) -> i32 {
        1
    }
    // SAFETY: the handler does nothing.
    unsafe { SetConsoleCtrlHandler(Some(leave_it_to_the_command), 1) };
    let child = command.spawn();
    drop(held);
    match child.and_then(|mut child| child.wait()) {
        Ok(status) => std::process::exit(status.code().expect("every status has a code here")),
        Err(error) => error,
    }
}
