//! `list`: the modules, and what the cache holds for them.

use indicatif::HumanBytes;
use serde_json::json;

use super::candidates;
use super::session::{Environment, Session};
use super::shell::printable;
use crate::target::Target;
use crate::workspace::cache::{Access, Stored};
use crate::workspace::cargo::toolchain::Role;
use crate::workspace::diagnostic::{Mistakes, Result};
use crate::workspace::generate::vendor::Vendoring;
use crate::workspace::manifest::source::Source;
use crate::workspace::project::Module;

pub fn run(environment: &Environment) -> Result<()> {
    let session = environment.session(Access::ReadOnly)?;
    let project = session.project()?;
    if project.declarations.is_empty() {
        return candidates::show(&session, &project);
    }
    let targets = environment.targets(session.cache())?;
    let vendored = Vendoring::Keep.targets(&project.workspace)?;

    let mut mistakes = Mistakes::default();
    let mut rows = vec![["NAME", "MODULE", "SIZE", "TARGET", "LIBRARY"].map(String::from)];
    for declaration in &project.declarations {
        let Some(module) = mistakes.keep(project.open(declaration, &session.context())) else {
            continue;
        };
        let source = match (&declaration.source, &declaration.path) {
            (Source::Package(package), Some(path)) => format!("{path} in {package}"),
            (Source::Package(package), None) => format!("{} in {package}", module.file.label),
            _ => module.file.label.clone(),
        };
        for target in &targets {
            let state = if vendored.contains(target) {
                "vendored"
            } else {
                state(&session, &module, target)?
            };
            environment.shell.json(json!({
                "reason": "wasm-native-module",
                "name": module.name(),
                "package": module.package,
                "path": module.file.path,
                "sha256": module.file.facts.sha256,
                "target": target.to_string(),
                "library": state,
            }));
            let size = HumanBytes(module.file.facts.len).to_string();
            rows.push(
                [
                    module.name(),
                    &printable(&source),
                    &size,
                    &target.to_string(),
                    state,
                ]
                .map(String::from),
            );
        }
    }
    if !environment.shell.wants_json() {
        let width = |column: usize| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        };
        for row in &rows {
            let cells = row
                .iter()
                .enumerate()
                .map(|(column, cell)| format!("{cell:0$}", width(column)));
            environment
                .shell
                .print(Vec::from_iter(cells).join("  ").trim_end());
        }
    }
    mistakes.or(())
}

fn state(session: &Session, module: &Module, target: &Target) -> Result<&'static str> {
    let cpus = session
        .environment
        .toolchain
        .default_cpus(target, Role::Target, session.cache())?;
    Ok(match session.compiler.stored(&module.job(target, &cpus))? {
        Stored::Intact(_) => "cached",
        Stored::Damaged => "damaged",
        Stored::Missing => "missing",
    })
}
