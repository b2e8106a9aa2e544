//! Finds where a path leads in the one tree that a guest sees: the grants, under their names, and
//! the directories above them.
//!
//! This only chooses a grant. The rest of the path goes to WASI, which keeps it inside that grant.

use runtime::Address;
use wasi::raw::{Errno, Origin, Parent, Stat, filetype};

use super::{Fd, Outcome, Syscall};

pub(super) const AT_FDCWD: i32 = -100;

/// With the final zero.
pub(super) const PATH_MAX: usize = 4096;

pub(super) enum Place {
    /// A path as WASI takes it: relative to a directory that it cannot leave.
    Granted(Fd, String),
    Parent(Parent),
    /// A name in such a parent that stands for nothing.
    Vacant,
}

impl Place {
    /// For a call that changes or removes what is there.
    pub fn to_change(&self) -> Outcome<(Fd, &str)> {
        self.granted(Errno::ROFS, Errno::NOENT)
    }

    /// For a call that puts something there.
    pub fn to_create(&self) -> Outcome<(Fd, &str)> {
        self.granted(Errno::EXIST, Errno::ROFS)
    }

    pub fn granted(&self, if_parent: Errno, if_vacant: Errno) -> Outcome<(Fd, &str)> {
        match self {
            Self::Granted(directory, path) => Ok((*directory, path)),
            Self::Parent(_) => Err(if_parent.into()),
            Self::Vacant => Err(if_vacant.into()),
        }
    }
}

/// An absolute path without its last part.
pub(super) fn above(absolute: &str) -> &str {
    let absolute = absolute.trim_end_matches('/');
    &absolute[..absolute.rfind('/').unwrap_or(0)]
}

/// Whether a relative path gets above the directory that it starts in.
fn climbs(path: &str) -> bool {
    let step = |depth: usize, part| match part {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.split('/').try_fold(0, step).is_none()
}

impl Syscall<'_> {
    pub(super) fn path(&self, address: i32) -> Outcome<String> {
        let mut bytes = Vec::new();
        for offset in 0..PATH_MAX as u64 {
            match self.memory.load(address.to_u64() + offset)? {
                0 if offset == 0 => return Err(Errno::NOENT.into()),
                0 => return Ok(String::from_utf8(bytes).map_err(|_| Errno::ILSEQ)?),
                byte => bytes.push(byte),
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    pub(super) fn locate(&self, directory: i32, address: i32) -> Outcome<Place> {
        self.find(directory, &self.path(address)?)
    }

    pub(super) fn find(&self, directory: i32, path: &str) -> Outcome<Place> {
        // A descriptor stays with its directory when that is moved, so it is used where it can be.
        let is_enough = directory != AT_FDCWD
            && !path.starts_with('/')
            && self.files.status(directory as Fd)?.origin != Origin::Parent
            && !climbs(path);
        let Some(start) = self.start(directory, path).filter(|_| !is_enough) else {
            return Ok(Place::Granted(directory as Fd, path.to_owned()));
        };
        let names_directory = matches!(path.rsplit('/').next(), Some("" | "." | ".."));
        self.place(&(self.walk(start, path)? + if names_directory { "/" } else { "" }))
    }

    /// The absolute path from which `path` starts, if that is known.
    pub(super) fn start(&self, directory: i32, path: &str) -> Option<&str> {
        match directory {
            _ if path.starts_with('/') => Some(""),
            AT_FDCWD => Some(&self.known.working),
            _ => (self.known.directories.get(&(directory as Fd))?.path).as_deref(),
        }
    }

    /// `path` from the root, with no final slash. A `..` is applied unless it follows a link,
    /// where only the file system knows what it means.
    pub(super) fn walk(&self, start: &str, path: &str) -> Outcome<String> {
        let mut at = start.to_owned();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." if self.is_plain_directory(&at)? => at.truncate(above(&at).len()),
                _ => at.extend(["/", part]),
            }
        }
        Ok(at)
    }

    fn is_plain_directory(&self, absolute: &str) -> Outcome<bool> {
        if absolute.ends_with("/..") {
            return Ok(false);
        }
        if self.files.leads_to_grant(absolute) {
            return Ok(true);
        }
        match self.inspect(&self.place(absolute)?, false)?.filetype {
            filetype::DIRECTORY => Ok(true),
            filetype::SYMBOLIC_LINK => Ok(false),
            _ => Err(Errno::NOTDIR.into()),
        }
    }

    pub(super) fn place(&self, absolute: &str) -> Outcome<Place> {
        let granted = self.files.resolve(absolute);
        let granted = granted.map(|(directory, path)| Place::Granted(directory, path));
        let is_directory = |place| {
            (self.inspect(place, true)).is_ok_and(|stat| stat.filetype == filetype::DIRECTORY)
        };
        match self.files.parent(absolute) {
            // One grant may lie inside another, which then has the real directory.
            Some(parent) if !granted.as_ref().is_ok_and(is_directory) => Ok(Place::Parent(parent)),
            _ if granted.is_err() && self.files.leads_to_grant(above(absolute)) => {
                Ok(Place::Vacant)
            }
            _ => Ok(granted?),
        }
    }

    pub(super) fn inspect(&self, place: &Place, follow: bool) -> Outcome<Stat> {
        match place {
            Place::Granted(directory, path) => Ok(self.files.stat_at(*directory, path, follow)?),
            Place::Parent(parent) => Ok(parent.stat),
            Place::Vacant => Err(Errno::NOENT.into()),
        }
    }
}
