//! Counts the instructions of one run with callgrind, which a busy machine cannot disturb.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::store;

/// The count for `worker`'s first run, and that run's checksum.
pub fn count(worker: &Command, seed: u32) -> Result<(u64, u64)> {
    let output = store::folder("callgrind")?.join(std::process::id().to_string());
    let mut valgrind = Command::new("valgrind");
    // A worker reads the clock on both sides of a run, so the second dump holds just that.
    valgrind
        .args(["--tool=callgrind", "--dump-before=clock_gettime*"])
        .arg(format!("--callgrind-out-file={}", output.display()))
        .arg(worker.get_program())
        .args(worker.get_args())
        .arg(seed.to_string())
        .envs(
            worker
                .get_envs()
                .filter_map(|(key, value)| Some((key, value?))),
        )
        .stdin(Stdio::null());
    let answer = String::from_utf8(store::run(&mut valgrind)?)?;
    let (_, checksum) = answer
        .trim()
        .split_once(' ')
        .context("a malformed answer")?;
    let dump = store::read(&output.with_extension("2"))?;
    let dump = String::from_utf8_lossy(&dump);
    let total = dump.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok((
        total.context("callgrind gave no total")?.parse()?,
        checksum.parse()?,
    ))
}
