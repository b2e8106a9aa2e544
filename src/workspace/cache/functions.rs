//! The functions of a module's latest library, from which the next one starts.

use std::fs;

use camino::Utf8PathBuf;

use super::{Cache, Digest, Stored};
use crate::target::Target;
use crate::workspace::diagnostic::Result;
use crate::workspace::files;

pub(super) const EXTENSION: &str = "functions";

/// One file for each module's name and target. It is replaced whole, so it needs no lock: any
/// version of it is right, and a build that loses a race only leaves less to reuse.
///
/// The records are followed by their checksum, and by the key of the tool that wrote them.
pub struct Functions {
    path: Utf8PathBuf,
    tool: String,
}

impl Cache {
    /// `name` must be fit for a file's name.
    pub fn functions(&self, target: &Target, name: &str) -> Result<Functions> {
        Ok(Functions {
            path: self.folder.join(format!("{target}/{name}.{EXTENSION}")),
            tool: self.key(&EXTENSION)?.to_string(),
        })
    }
}

impl Functions {
    pub fn load(&self) -> Stored<Vec<u8>> {
        let Ok(mut file) = fs::read(&self.path) else {
            return Stored::Missing;
        };
        let Some(length) = file.len().checked_sub(2 * self.tool.len()) else {
            return Stored::Damaged;
        };
        let trailer = file.split_off(length);
        let (checksum, tool) = trailer.split_at(self.tool.len());
        match () {
            () if Digest::of_bytes(&file).to_string().as_bytes() != checksum => Stored::Damaged,
            () if tool != self.tool.as_bytes() => Stored::Missing,
            () => Stored::Intact(file),
        }
    }

    /// The library's entry must exist.
    pub fn store(&self, mut records: Vec<u8>) {
        let checksum = Digest::of_bytes(&records);
        records.extend(format!("{checksum}{}", self.tool).bytes());
        // Without them the next build only takes longer.
        _ = files::write_atomically(&self.path, &records);
    }
}
