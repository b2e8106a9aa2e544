//! `vendor`: puts the libraries inside the generated crates.

use super::session::Environment;
use super::shell::counted;
use super::update::Update;
use crate::workspace::cache::Access;
use crate::workspace::cargo::toolchain;
use crate::workspace::diagnostic::Result;
use crate::workspace::generate::vendor::Vendoring;

#[derive(clap::Args)]
pub struct Vendor {
    /// Take the libraries out again
    #[arg(long, conflicts_with_all = ["target", "more_targets"])]
    undo: bool,
    /// As in `--target x86_64 aarch64`.
    #[arg(hide = true, requires = "target")]
    more_targets: Vec<String>,
}

pub fn run(environment: &Environment, args: &Vendor) -> Result<()> {
    let session = environment.session(Access::ReadWrite)?;
    let named = [&environment.flags.target[..], &args.more_targets].concat();
    let targets = if args.undo {
        Vec::new()
    } else if !named.is_empty() {
        toolchain::parse_targets(&environment.toolchain.triples(&named, session.cache())?)?
    } else {
        match Vendoring::Keep.targets(&session.workspace()?)? {
            carried if carried.is_empty() => environment.targets(session.cache())?,
            carried => carried,
        }
    };

    let mut update = Update::plan(&session, &Vendoring::For(targets), |_| Ok(()))?;
    update.require_modules("vendor")?;
    update.apply()?;
    update.refresh_lockfile();
    let plan = &update.plans[0];
    if !args.undo {
        let triples: Vec<_> = plan.vendored.iter().map(ToString::to_string).collect();
        let modules = counted(plan.modules.len(), "module", "modules");
        environment
            .shell
            .status("Vendored", format!("{modules} for {}", triples.join(", ")));
    }
    Ok(())
}
