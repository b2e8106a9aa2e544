//! `build`, `run`, `test`, `check`, `bench`, `clippy` and `doc`: prepare, then become Cargo.

use std::io;
use std::process::{Command, ExitCode};

use super::forward::Forwarded;
use super::session::{Environment, Session};
use super::update::Update;
use super::{needs, profile};
use crate::workspace::cache::{self, Access};
use crate::workspace::cargo::cross_linker;
use crate::workspace::cargo::lockfile::Lockfile;
use crate::workspace::cargo::toolchain::{Role, linker_variable};
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::generate::build_script::{CACHE_VARIABLE, TOOL_VARIABLE};
use crate::workspace::generate::freshness;
use crate::workspace::manifest::MANIFEST;
use crate::workspace::system;

pub fn run(environment: &Environment, forwarded: &Forwarded) -> Result<ExitCode> {
    let mut cargo = match forwarded.has("--help") || forwarded.has("-h") {
        true => {
            let mut cargo = environment.toolchain.cargo(forwarded.command);
            cargo.arg("--help");
            cargo
        }
        false if forwarded.is_profiled => return profile::run(environment, forwarded),
        false => {
            let session = environment.session(Access::ReadWrite)?;
            let mut update = Update::plan_for_cargo(&session)?;
            prepare(&session, &mut update, forwarded)?
        }
    };
    let args: Vec<_> = cargo.get_args().map(|arg| arg.to_string_lossy()).collect();
    environment
        .shell
        .verbose("Running", format!("`cargo {}`", args.join(" ")));
    let error = system::become_command(&mut cargo, ());
    Err(cannot_run(&cargo, &error).into())
}

pub fn cannot_run(cargo: &Command, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!(
        "cannot run `{}`: {error}",
        cargo.get_program().display()
    ))
    .help("check the `CARGO` and `PATH` variables")
}

/// Generates and compiles, and gives the Cargo command that is left to run.
pub fn prepare(session: &Session, update: &mut Update, forwarded: &Forwarded) -> Result<Command> {
    let Environment {
        toolchain, flags, ..
    } = session.environment;
    let needs = needs::find(session, &update.plans)?;

    let mut cargo = toolchain.cargo(forwarded.command);
    for triple in toolchain.triples(&flags.target, session.cache())? {
        cargo.args(["--target", &triple]);
        equip_for_cross_build(session, forwarded, &triple, &mut cargo)?;
    }
    for (flag, specs) in [("--package", &flags.package), ("--exclude", &flags.exclude)] {
        for spec in specs {
            cargo.args([flag, &package_meant(update, spec)]);
        }
    }
    // To Cargo the generated crates are members.
    for package in update.left_out.iter().filter(|_| flags.workspace) {
        cargo.args(["--exclude", package]);
    }
    if session.is_through_link {
        cargo
            .arg("--manifest-path")
            .arg(session.start.join(MANIFEST));
    }
    cargo.args(&forwarded.args);
    cargo
        .env(TOOL_VARIABLE, cache::tool_path()?)
        .env(CACHE_VARIABLE, session.cache().folder());
    for module in update.plans.iter().flat_map(|plan| &plan.modules) {
        let variables = freshness::to_set(&module.package, &module.state);
        cargo.envs(variables.into_iter().map(|name| (name, "1")));
    }
    for package in &update.left_out {
        cargo.envs(freshness::all(package).into_iter().map(|name| (name, "1")));
    }
    if toolchain.offline {
        cargo.env("CARGO_NET_OFFLINE", "true");
    }

    update.apply()?;
    needs::compile(session, &update.plans, &needs)?;
    Ok(cargo)
}

/// A module's name stands for its generated package, unless Cargo knows a package of that name.
fn package_meant(update: &Update, spec: &str) -> String {
    let project = update.project();
    let workspace = &project.workspace;
    let is_module = project.declaration(spec).is_some()
        && workspace.package(spec).is_err()
        && !Lockfile::read(workspace.root()).has(spec);
    match is_module {
        true => project.package(spec),
        false => spec.to_owned(),
    }
}

fn equip_for_cross_build(
    session: &Session,
    forwarded: &Forwarded,
    triple: &str,
    cargo: &mut Command,
) -> Result<()> {
    let toolchain = &session.environment.toolchain;
    // A target that we do not support has got this far only if no module is built for it.
    let (Ok(target), Ok(host)) = (triple.parse(), toolchain.host(session.cache())?.parse()) else {
        return Ok(());
    };
    if target == host {
        return Ok(());
    }
    // `-Z build-std` needs none installed.
    if !forwarded.has("-Z") {
        cross_linker::check_standard_library(toolchain, &target, Role::Target, session.cache())?;
    }
    if ["build", "run", "test", "bench"].contains(&forwarded.command)
        && let Some(found) =
            cross_linker::find(toolchain, &target, &host, Role::Target, session.cache())?
    {
        let shell = session.environment.shell;
        shell.verbose("Linking", format!("for {target} with {}", found.display()));
        cargo.env(linker_variable(&target), found);
    }
    Ok(())
}
