//! `remove`: deletes declarations, their crates and the dependencies on them.

use std::collections::BTreeSet;

use super::session::Environment;
use super::update::Update;
use crate::workspace::cache::Access;
use crate::workspace::diagnostic::Result;
use crate::workspace::generate::vendor::Vendoring;
use crate::workspace::manifest::declaration::Level;
use crate::workspace::project::Project;

#[derive(clap::Args)]
pub struct Remove {
    /// The modules' names
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

pub fn run(environment: &Environment, args: &Remove) -> Result<()> {
    let session = environment.session(Access::ReadWrite)?;
    let mut update = Update::plan(&session, &Vendoring::Keep, |editor| {
        let before = editor.workspace.clone();
        for name in BTreeSet::from_iter(&args.names) {
            // By its keys alone, so that a faulty declaration can be removed too.
            let edits = editor.edits.len();
            for manifest in before.manifests() {
                for level in Level::ALL {
                    editor.remove(manifest.folder(), &level.keys(&["dependencies", name]))?;
                }
            }
            editor.unlink(name)?;
            if editor.edits.len() == edits {
                return Err(Project::read(before)?.not_declared(name).into());
            }
        }
        Ok(())
    })?;
    update.apply()?;
    update.refresh_lockfile();
    Ok(())
}
