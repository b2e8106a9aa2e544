//! Runs a compiled shape.

use anyhow::{Result, ensure};

use crate::native::protocol::{Command, Linking, Reply, Value};
use crate::native::{Platform, SharedObject};

pub const SYMBOL: &str = "shape";

/// Checks what `run` returns in the library's first variant.
pub fn expect_value(platform: &Platform, archive: &[u8], expected: u32) -> Result<()> {
    let session = vec![
        Command::Store(platform.cpus[0] as u64),
        Command::Instantiate(SYMBOL.into(), Linking::StandIns),
        Command::Call(0, "run".into(), Vec::new()),
    ];
    let replies = SharedObject::link(platform, [archive])?
        .run(&[session])?
        .remove(0);
    let wanted = Reply::Values(vec![Value::I32(expected)]);
    ensure!(
        replies[2] == wanted,
        "wanted {wanted:?} last, not {replies:?}"
    );
    Ok(())
}
