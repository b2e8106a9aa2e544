//! `profile`: runs a Cargo command on instrumented modules, and saves what they count.

use std::process::ExitCode;

use super::forward::Forwarded;
use super::session::Environment;
use super::update::Update;
use super::{FAILURE, args, cargo};
use crate::profile::COUNTS_VARIABLE;
use crate::workspace::cache::Access;
use crate::workspace::diagnostic::{Diagnostic, Result, shown};
use crate::workspace::files;
use crate::workspace::generate::build_script::INSTRUMENT_VARIABLE;
use crate::workspace::generate::vendor::Vendoring;
use crate::workspace::sources::profile_file;

/// For the help alone: a Cargo command is split off before parsing.
#[derive(clap::Args)]
pub struct Profile {
    /// `run`, `test` or `bench`, with its flags
    #[arg(value_name = "CARGO-COMMAND", trailing_var_arg = true)]
    command: Vec<String>,
}

pub fn needs_command() -> ! {
    args::refuse(
        "`profile` needs a Cargo command that runs the modules: write `profile -- test`, or `run` or `bench`",
    )
}

pub fn run(environment: &Environment, forwarded: &Forwarded) -> Result<ExitCode> {
    if !["run", "test", "bench"].contains(&forwarded.command) {
        needs_command();
    }
    let shell = environment.shell;
    let session = environment.session(Access::ReadWrite)?;
    let mut update = Update::plan(&session, &Vendoring::Keep, |_| Ok(()))?;
    update.require_modules("profile")?;
    // A dependency's modules keep the profiles that their own workspace gives them.
    for module in &mut update.plans[0].modules {
        profile_file::check_replaceable(&module.profile)?;
        module.instrument();
    }

    let (_folder, counts) = files::temporary_folder()?;
    let mut command = cargo::prepare(&session, &mut update, forwarded)?;
    command
        .env(INSTRUMENT_VARIABLE, &session.root)
        .env(COUNTS_VARIABLE, &counts);
    let status = command
        .status()
        .map_err(|error| cargo::cannot_run(&command, &error))?;
    if !status.success() {
        shell.note(&Diagnostic::new(
            "the command failed, so no profile was saved",
        ));
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        return Ok(ExitCode::from(code.unwrap_or(FAILURE)));
    }
    for module in &update.plans[0].modules {
        match profile_file::save(&module.profile, &module.file, &counts)? {
            true => shell.status("Saved", shown(&module.profile)),
            false => shell.status("Skipped", format!("{}, which did not run", module.name())),
        }
    }
    Ok(ExitCode::SUCCESS)
}
