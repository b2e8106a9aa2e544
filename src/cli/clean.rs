//! `clean`: empties the cache.

use indicatif::HumanBytes;

use super::exec;
use super::session::Environment;
use super::shell::counted;
use crate::workspace::cache::{Access, Cache};
use crate::workspace::diagnostic::Result;

#[derive(clap::Args)]
pub struct Clean {
    /// Empty the cache of `exec`, which needs no workspace
    #[arg(long)]
    exec: bool,
}

pub fn run(environment: &Environment, args: &Clean) -> Result<()> {
    let removed = match args.exec {
        true => Cache::new(exec::cache_folder(environment)?, Access::ReadWrite).clear()?,
        false => environment.session(Access::ReadWrite)?.cache().clear()?,
    };
    let libraries = counted(removed.libraries, "library", "libraries");
    environment.shell.status(
        "Removed",
        format!("{libraries}, {} total", HumanBytes(removed.bytes)),
    );
    Ok(())
}
