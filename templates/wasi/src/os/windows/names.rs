//! Keeps a guest's paths from meaning more to Windows than to other systems.
//!
//! cap-std walks a path's directories itself, but hands its last part to functions that read it
//! anew. To those, `C:x` is on another drive, `x:y` a stream, `.. ` the parent and `nul` a device.

use std::path::{Path, PathBuf};

use crate::errno::Errno;

/// A guest's path as the system is to see it.
pub fn path(guests: &str) -> Result<&Path, Errno> {
    if guests.contains(|c| c < ' ' || r#"*?"<>|"#.contains(c)) {
        return Err(Errno::INVAL);
    }
    let is_special = |name: &str| {
        !matches!(name, "." | "..")
            && (name.contains(['\\', ':']) || name.ends_with(['.', ' ']) || is_device(name))
    };
    match guests.starts_with('/') || guests.split('/').any(is_special) {
        true => Err(Errno::PERM),
        false => Ok(Path::new(guests)),
    }
}

/// Before Windows 11, such a name is a device whatever its extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ');
    let stem = stem.to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || port.is_some_and(|it| it.chars().count() == 1 && "0123456789¹²³".contains(it))
}

pub fn for_guest(path: PathBuf) -> Vec<u8> {
    path.to_string_lossy().replace('\\', "/").into_bytes()
}
