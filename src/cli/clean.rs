//! `clean`: empties the cache.

use indicatif::HumanBytes;

use super::exec;
use super::session::Environment;
use super::shell::counted;
use crate::workspace::cache::{Access, Cache};
use crate::workspace::diagnostic::Result;
use crate::workspace::sources::download;

#[derive(clap::Args)]
pub struct Clean {
    /// Empty the cache of `exec`, which needs no workspace
    #[arg(long)]
    exec: bool,
    /// Delete the downloaded packages, which all workspaces share
    #[arg(long, conflicts_with = "exec")]
    downloads: bool,
}

pub fn run(environment: &Environment, args: &Clean) -> Result<()> {
    if args.downloads {
        let (count, bytes) = download::clear()?;
        report(environment, &counted(count, "download", "downloads"), bytes);
        return Ok(());
    }
    let removed = match args.exec {
        true => Cache::new(exec::cache_folder(environment)?, Access::ReadWrite).clear()?,
        false => environment.session(Access::ReadWrite)?.cache().clear()?,
    };
    let libraries = counted(removed.libraries, "library", "libraries");
    report(environment, &libraries, removed.bytes);
    Ok(())
}

fn report(environment: &Environment, things: &str, bytes: u64) {
    let message = format!("{things}, {} total", HumanBytes(bytes));
    environment.shell.status("Removed", message);
}
