//! How often a module's branches and calls ran, as saved by `cargo wasm-native profile`.
//!
//! Counters are numbered by offsets in the module, so that the instrumented code and its reader
//! need no table between them. `docs/profiles.md` says which counters each instruction owns. A
//! saved profile has the offsets of the user's own file, since another release may make another
//! module of a component or of overrides.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use crate::abi::info::COUNTS_VARIABLE;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Profile {
    version: u32,
    /// Of the module's binary form.
    sha256: String,
    /// Those that are not zero.
    counts: BTreeMap<u32, u64>,
}

/// A module as it is compiled, and the binary that the user has.
pub struct Subject<'a> {
    pub compiled: &'a [u8],
    pub file: &'a [u8],
    /// From an offset in the first to one in the second. `None` if they are the same binary.
    pub in_file: Option<&'a dyn Fn(u32) -> u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a profile: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has format version {0}, and this release reads version {VERSION}")]
    Version(u32),
}

/// SHA-256, in hexadecimal. It names a module's file of counters, and ties a profile to the module.
pub fn fingerprint(module: &[u8]) -> String {
    Sha256::digest(module)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

impl Profile {
    /// Reads what instrumented programs have left in `folder`, if any ran the module.
    pub fn collect(folder: &Path, subject: &Subject) -> io::Result<Option<Self>> {
        let mut file = match std::fs::File::open(folder.join(fingerprint(subject.compiled))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => io::BufReader::new(file?),
        };
        let (mut counts, mut counter) = (BTreeMap::new(), [0; 8]);
        for offset in 0..subject.compiled.len() as u32 {
            file.read_exact(&mut counter)?;
            if let count @ 1.. = u64::from_le_bytes(counter) {
                // A component may hold copies of one module. Some counters are indices, and have no sum.
                let place = subject.in_file.map_or(offset, |in_file| in_file(offset));
                let kept = counts.entry(place).or_insert(count);
                *kept = count.max(*kept);
            }
        }
        Ok(Some(Self {
            version: VERSION,
            sha256: fingerprint(subject.file),
            counts,
        }))
    }

    /// A saved profile with the offsets that the compiler goes by, if it is of this module.
    pub fn as_compiled(mut self, subject: &Subject) -> Option<Self> {
        if !self.is_for(subject.file) {
            return None;
        }
        if let Some(in_file) = subject.in_file {
            let counted = |offset| Some((offset, *self.counts.get(&in_file(offset))?));
            self.counts = (0..subject.compiled.len() as u32)
                .filter_map(counted)
                .collect();
        }
        Some(self)
    }

    pub fn from_json(text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Header>(text)?.version {
            VERSION => Ok(serde_json::from_str(text)?),
            other => Err(Error::Version(other)),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it holds only numbers and a string") + "\n"
    }

    pub fn is_for(&self, module: &[u8]) -> bool {
        self.sha256 == fingerprint(module)
    }

    /// Any count may be wrong: threads lose updates, and a user may edit the file.
    pub fn count(&self, offset: u32) -> u64 {
        // Capped, so that no sum or small multiple of counts overflows.
        self.counts
            .get(&offset)
            .map_or(0, |count| (*count).min(1 << 40))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_as_people_save_it() {
        let text = format!(
            "\u{feff}{{\"version\":1,\r\n\"sha256\":\"{}\",\"counts\":{{\"40\":7}}}}\r\n",
            fingerprint(b"module")
        );
        let profile = Profile::from_json(&text).unwrap();
        assert_eq!((profile.count(40), profile.count(41)), (7, 0));
        assert!(profile.is_for(b"module") && !profile.is_for(b"other"));
        assert_eq!(Profile::from_json(&profile.to_json()).unwrap(), profile);
    }

    #[test]
    fn a_later_version_is_named() {
        assert!(matches!(
            Profile::from_json(r#"{"version":2}"#),
            Err(Error::Version(2))
        ));
    }
}
