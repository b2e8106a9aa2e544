//! `clean`: empties the cache.

use indicatif::HumanBytes;

use super::session::Environment;
use super::shell::counted;
use crate::workspace::cache::Access;
use crate::workspace::diagnostic::Result;

pub fn run(environment: &Environment) -> Result<()> {
    let removed = environment.session(Access::ReadWrite)?.cache().clear()?;
    let libraries = counted(removed.libraries, "library", "libraries");
    environment.shell.status(
        "Removed",
        format!("{libraries}, {} total", HumanBytes(removed.bytes)),
    );
    Ok(())
}
