//! `cargo wasm-native` with no command, and `--check`.

use std::fs;
use std::process::ExitCode;

use anstyle::AnsiColor;
use camino::Utf8Path;
use serde_json::json;

use super::session::{Environment, Session};
use super::shell::{Shell, counted};
use super::update::Update;
use super::{candidates, needs};
use crate::workspace::cache::{Access, Stored};
use crate::workspace::cargo::selection::spec_matches;
use crate::workspace::diagnostic::{Diagnostic, Result, shown};
use crate::workspace::generate::changes::Change;
use crate::workspace::generate::vendor::Vendoring;

/// Plans for the workspace as it is. No Cargo follows that would report a mistyped `-p`.
fn plan<'a>(session: &'a Session) -> Result<Update<'a>> {
    Update::plan(session, &Vendoring::Keep, |editor| {
        for spec in &session.environment.flags.package {
            if !editor
                .workspace
                .packages()
                .any(|(name, _)| spec_matches(spec, name))
            {
                editor.workspace.package(spec)?;
            }
        }
        Ok(())
    })
}

pub fn run(environment: &Environment) -> Result<()> {
    let session = environment.session(Access::ReadWrite)?;
    let mut update = plan(&session)?;
    let needs = needs::find(&session, &update.plans)?;
    update.apply()?;
    update.refresh_lockfile();
    if update.plans.iter().all(|plan| plan.modules.is_empty()) {
        return candidates::show(&session, update.project());
    }
    let compiled = needs::compile(&session, &update.plans, &needs)?;
    let libraries = counted(needs.len(), "library", "libraries");
    environment.shell.status(
        "Finished",
        format!("{libraries}, {compiled} newly compiled"),
    );
    Ok(())
}

pub fn check(environment: &Environment) -> Result<ExitCode> {
    let shell = environment.shell;
    let session = environment.session(Access::ReadOnly)?;
    let update = plan(&session)?;
    for need in needs::find(&session, &update.plans)? {
        let job = need.module(&update.plans).job(&need.target, &need.cpus);
        if !matches!(session.compiler.stored(&job)?, Stored::Intact(_)) {
            shell.status("Uncompiled", format!("{} for {}", job.name, job.target));
        }
    }
    for (path, change) in update.changes.iter() {
        let state = match change {
            Change::Create(_) => "Missing",
            Change::Replace(_) => "Stale",
            Change::Delete => "Unneeded",
        };
        shell.status(state, shown(path));
        shell.json(
            json!({ "reason": "wasm-native-stale", "path": path, "state": state.to_lowercase() }),
        );
        if let Change::Replace(new) = change
            && !shell.wants_json()
        {
            print_difference(shell, path, new);
        }
    }
    match update.changes.iter().count() {
        0 => {
            shell.status("Finished", "manifests and generated crates are up to date");
            Ok(ExitCode::SUCCESS)
        }
        stale => {
            let message = format!("{} out of date", counted(stale, "file is", "files are"));
            shell.error(
                &Diagnostic::new(message)
                    .help("run `cargo wasm-native`")
                    .into(),
            );
            Ok(ExitCode::FAILURE)
        }
    }
}

fn print_difference(shell: &Shell, path: &Utf8Path, new: &[u8]) {
    let (Ok(old), Ok(new)) = (fs::read_to_string(path), str::from_utf8(new)) else {
        return;
    };
    let [old, new] = [&*old, new].map(|text| text.replace("\r\n", "\n"));
    let name = &shown(path).into_string();
    let difference = similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .header(name, name)
        .to_string();
    for line in difference.lines() {
        let style = match line.bytes().next() {
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => anstyle::Style::new(),
        };
        shell.print(format_args!("{style}{line}{style:#}"));
    }
}
