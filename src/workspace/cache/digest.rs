//! Digests of files, remembered by their metadata so that an unchanged file is not read again.
//!
//! The stamp includes the inode and its change time, which no program can set back. That leaves
//! a second write within one tick of the file system's clock, so a file is hashed only after the
//! tick of its last change has passed.

use std::fs::File;
use std::time::{Duration, SystemTime};
use std::{fmt, io, thread};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::Cache;
use crate::workspace::system::{self, Identity};

/// A BLAKE3 hash, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    const SHORT: usize = 24;

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_string())
    }

    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of_bytes(&serde_json::to_vec(value).expect("keys are plain data"))
    }

    /// Enough of it for a file's or a symbol's name.
    pub fn short(&self) -> &str {
        &self.0[..Self::SHORT]
    }

    pub fn bits(&self) -> u64 {
        u64::from_str_radix(&self.0[..16], 16).expect("it is hexadecimal")
    }

    pub fn is_short(text: &str) -> bool {
        text.len() == Self::SHORT && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    identity: Identity,
    len: u64,
    /// Since 1970, or else before.
    modified: Result<Duration, Duration>,
}

impl Stamp {
    fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH);
        Ok(Self {
            identity: system::identity(file)?,
            len: metadata.len(),
            modified: modified.map_err(|before| before.duration()),
        })
    }

    /// Waits until a further write would give another stamp. False if the file's clock is ahead
    /// of ours, so that we cannot tell when that is.
    fn settle(&self) -> bool {
        let tick = match self.identity.changed.subsec_nanos() {
            0 => Duration::from_secs(2),
            _ => Duration::from_millis(20),
        };
        let since = (SystemTime::UNIX_EPOCH + self.identity.changed).elapsed();
        since
            .map(|since| thread::sleep(tick.saturating_sub(since)))
            .is_ok()
    }
}

impl Cache {
    pub fn digest(&self, path: &Utf8Path) -> io::Result<Digest> {
        let record = self.record_path(&Digest::of_value(&("digest", path)));
        let file = File::open(path)?;
        let stamp = Stamp::of(&file)?;
        if let Some((known, digest)) = self.read_record::<(Stamp, Digest)>(&record)
            && known == stamp
        {
            return Ok(digest);
        }
        let is_settled = self.is_writable() && stamp.settle();
        let digest = Digest(
            blake3::Hasher::new()
                .update_reader(&file)?
                .finalize()
                .to_string(),
        );
        if is_settled && Stamp::of(&file)? == stamp {
            // Without the record the file is only hashed again.
            _ = self.write_record(&record, &(stamp, &digest));
        }
        Ok(digest)
    }

    /// When the file at `path` last changed, whatever modification time it was given.
    pub fn change_time(path: &Utf8Path) -> io::Result<SystemTime> {
        Ok(SystemTime::UNIX_EPOCH + system::identity(&File::open(path)?)?.changed)
    }
}
