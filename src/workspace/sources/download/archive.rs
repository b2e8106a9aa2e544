//! Unpacks a gzipped tar archive that may be hostile.
//!
//! Only folders and plain files are made, in a new folder and by paths that cannot climb. So no
//! link can lead a later entry elsewhere. Modes, owners and times are ignored.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use flate2::read::MultiGzDecoder;
use indicatif::HumanBytes;
use tar::EntryType;

use crate::workspace::diagnostic::{Diagnostic, Error, Result};
use crate::workspace::system;

/// Files and folders, with those that a path only implies.
const ENTRIES: usize = 100_000;
const DEPTH: usize = 64;
const NAME_BYTES: usize = 255;
const TOO_LONG: &str = "has too long a name";
/// For all that stands between two files' contents. The reader holds that in memory.
const HEADER_BYTES: u64 = 1 << 20;

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b")
}

/// Real packages shrink to about a third, and gzip can shrink a bomb to a thousandth.
fn most_bytes(packed: usize) -> u64 {
    ((64 << 20) + 100 * packed as u64).min(4 << 30)
}

pub fn unpack(subject: &str, bytes: &[u8], folder: &Utf8Path) -> Result<()> {
    let unpacked = extract(bytes, folder);
    unpacked.map_err(|fault| {
        let failure = |why| Diagnostic::new(format!("cannot unpack `{subject}`: {why}"));
        Error::from(match fault {
            Fault::Broken(error) => {
                failure(format!("it is not a whole `.tar.gz` archive ({error})"))
                    .help("ask its publisher for a sound one")
            }
            Fault::Refused(why) => failure(why)
                .help("if you trust it, take the module out yourself and declare it by `path`"),
            Fault::Disk(path, error) => Diagnostic::io("write", &path, &error),
        })
    })
}

enum Fault {
    Broken(io::Error),
    Refused(String),
    Disk(Utf8PathBuf, io::Error),
}

/// Gives no more than it has been allowed, and counts what it gives.
struct Metered<'a, R> {
    inner: R,
    allowed: &'a Cell<u64>,
    given: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowed.get() == 0 {
            return Err(io::Error::other("a header is larger than 1 MiB"));
        }
        let len = (&mut self.inner).take(self.allowed.get()).read(buffer)?;
        self.allowed.set(self.allowed.get() - len as u64);
        self.given.set(self.given.get() + len as u64);
        Ok(len)
    }
}

fn extract(bytes: &[u8], folder: &Utf8Path) -> std::result::Result<(), Fault> {
    let (allowed, given) = (Cell::new(HEADER_BYTES), Cell::new(0));
    let mut archive = tar::Archive::new(Metered {
        inner: MultiGzDecoder::new(bytes),
        allowed: &allowed,
        given: &given,
    });
    let (limit, mut entries) = (most_bytes(bytes.len()), 0);
    for entry in archive.entries().map_err(Fault::Broken)? {
        let mut entry = entry.map_err(Fault::Broken)?;
        if given.get().saturating_add(entry.size()) > limit {
            let (packed, limit) = (HumanBytes(bytes.len() as u64), HumanBytes(limit));
            let why = format!("its {packed} would unpack to more than {limit}");
            return Err(Fault::Refused(why));
        }
        allowed.set(entry.size() + HEADER_BYTES);
        let kind = entry.header().entry_type();
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let refuse = |why: &str| Fault::Refused(format!("its entry `{name:.200}` {why}"));
        let path = inside(folder, &name).map_err(refuse)?;
        entries += path
            .ancestors()
            .take_while(|it| !it.exists())
            .count()
            .max(1);
        if entries > ENTRIES {
            let why = format!("it has more than {ENTRIES} entries");
            return Err(Fault::Refused(why));
        }
        let written = match kind {
            EntryType::XGlobalHeader => Ok(()),
            EntryType::Directory => fs::create_dir_all(&path),
            EntryType::Regular | EntryType::Continuous => write(&mut entry, &path)?,
            EntryType::Symlink | EntryType::Link => return Err(refuse("is a link")),
            _ => return Err(refuse("is neither a file nor a folder")),
        };
        written.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
                refuse("needs one name for both a file and a folder")
            }
            ErrorKind::InvalidFilename => refuse(TOO_LONG),
            _ => Fault::Disk(path, error),
        })?;
    }
    // The checksum comes last.
    allowed.set(HEADER_BYTES);
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(Fault::Broken)?;
    Ok(())
}

fn inside(folder: &Utf8Path, name: &str) -> std::result::Result<Utf8PathBuf, &'static str> {
    // Windows parts folders at a backslash.
    if name.contains(|c: char| c.is_control() || c == '\\') {
        return Err("has a backslash or a control character in its name");
    }
    let mut path = folder.to_owned();
    for (depth, component) in Utf8Path::new(name).components().enumerate() {
        match component {
            _ if depth == DEPTH => return Err("lies too deep"),
            Utf8Component::CurDir => {}
            Utf8Component::Normal(part) if part.len() > NAME_BYTES => return Err(TOO_LONG),
            Utf8Component::Normal(part) if !system::is_plain_name(part) => {
                return Err("has a name that Windows gives to a device or a stream");
            }
            Utf8Component::Normal(part) => path.push(part),
            _ => return Err("leads out of the package"),
        }
    }
    Ok(path)
}

/// The inner error is the disk's. As with npm, a later entry replaces one of the same name.
fn write(
    entry: &mut tar::Entry<impl Read>,
    path: &Utf8Path,
) -> std::result::Result<io::Result<()>, Fault> {
    let parent = path.parent().unwrap_or(path);
    let mut file = match fs::create_dir_all(parent).and_then(|()| File::create(path)) {
        Ok(file) => file,
        Err(error) => return Ok(Err(error)),
    };
    let (mut left, mut buffer) = (entry.size(), vec![0; 1 << 16]);
    while left > 0 {
        let piece = &mut buffer[..left.min(1 << 16) as usize];
        entry.read_exact(piece).map_err(Fault::Broken)?;
        if let Err(error) = file.write_all(piece) {
            return Ok(Err(error));
        }
        left -= piece.len() as u64;
    }
    Ok(Ok(()))
}
