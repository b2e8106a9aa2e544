//! The command line: arguments, status lines, progress and diagnostics. A file for each command.

mod add;
mod args;
mod binding;
mod candidates;
mod cargo;
mod clean;
mod exec;
mod fetch;
mod forward;
mod inspect;
mod link;
mod list;
mod needs;
mod profile;
mod progress;
mod remove;
mod session;
mod shell;
mod sync;
mod update;
mod vendor;

use std::env;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};
use self::forward::Forwarded;
use self::session::Environment;
use self::shell::Shell;
use crate::workspace::diagnostic::Result;

/// As for Cargo's own errors.
const FAILURE: u8 = 101;

pub fn main() -> ExitCode {
    // SAFETY: nothing has opened a file yet, so the descriptors that the environment names are
    // inherited ones or closed.
    let jobserver = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();

    let mut args: Vec<_> = env::args_os().skip(1).collect();
    // Cargo passes the subcommand's own name first.
    if args.first().is_some_and(|first| first == "wasm-native") {
        args.remove(0);
    }
    let forwarded = Forwarded::split(&args);
    let ours = forwarded
        .as_ref()
        .map_or(&args, |forwarded| &forwarded.ours);
    let line = [&["cargo wasm-native".into()], &ours[..]].concat();
    exec::refuse_ambiguity(&line);
    let cli = Cli::parse_from(line);
    if cli.check && (forwarded.is_some() || cli.command.is_some()) {
        args::refuse("`--check` cannot be combined with a command: run it by itself");
    }

    let mut shell = Shell::new(&cli.flags);
    let environment = Environment::load(&cli.flags, jobserver, &mut shell);
    let outcome = environment.and_then(|environment| match &forwarded {
        Some(forwarded) => cargo::run(&environment, forwarded),
        None => run(&cli, &environment),
    });
    outcome.unwrap_or_else(|error| {
        shell.error(&error);
        ExitCode::from(FAILURE)
    })
}

fn run(cli: &Cli, environment: &Environment) -> Result<ExitCode> {
    match &cli.command {
        None if cli.check => return sync::check(environment),
        None => sync::run(environment),
        Some(Command::Add(args)) => add::run(environment, args),
        Some(Command::Remove(args)) => remove::run(environment, args),
        Some(Command::Fetch) => fetch::run(environment),
        Some(Command::List) => list::run(environment),
        Some(Command::Clean(args)) => clean::run(environment, args),
        Some(Command::Exec(args)) => exec::run(environment, args),
        Some(Command::Inspect(args)) => inspect::run(environment, args),
        Some(Command::Profile(_)) => profile::needs_command(),
        Some(Command::Vendor(args)) => vendor::run(environment, args),
        Some(Command::Link(args)) => link::run(environment, args),
        Some(
            Command::Build
            | Command::Run
            | Command::Test
            | Command::Check
            | Command::Bench
            | Command::Clippy
            | Command::Doc,
        ) => unreachable!("Cargo's commands are split off before parsing"),
    }?;
    Ok(ExitCode::SUCCESS)
}
