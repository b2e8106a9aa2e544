//! All that the tool does differently on Windows. Both files define the same names.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::time::Duration;

pub use os::*;
use serde::{Deserialize, Serialize};

/// What the system knows of an open file beyond its length and its modification time.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Identity {
    device: u64,
    inode: u64,
    /// When its contents or its attributes last changed, since 1970.
    pub changed: Duration,
    pub is_deleted: bool,
}
