//! The counters of a library that `cargo wasm-native profile` has instrumented.
//!
//! They are a shared mapping of a file, so every process and thread adds to the same ones, and
//! nothing has to happen when a program ends.

use std::fs::File;
use std::io;

use crate::abi::info::{COUNTS_VARIABLE, Counters};
use crate::sys;

/// Returns their address. They are never unmapped.
pub(crate) fn open(counters: &Counters<'_>) -> io::Result<usize> {
    let bytes = counters.count as usize * size_of::<u64>();
    let Some(folder) = std::env::var_os(COUNTS_VARIABLE) else {
        return Ok(vec![0u64; counters.count as usize]
            .leak()
            .as_mut_ptr()
            .expose_provenance());
    };
    let path = std::path::Path::new(&folder).join(counters.file_name);
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    // Windows may refuse this for a file that another process has mapped.
    if file.metadata()?.len() != bytes as u64 {
        file.set_len(bytes as u64)?;
    }
    sys::map_shared(&file, bytes)
}
