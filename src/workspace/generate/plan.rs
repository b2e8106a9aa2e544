//! Works out what a workspace's manifests and generated crates should be.

use std::collections::BTreeSet;

use super::changes::Changes;
use super::crates::{self, Bindings, Form};
use super::vendor::{self, Vendoring};
use crate::target::Target;
use crate::workspace::diagnostic::{Diagnostic, Mistakes, Result, shown};
use crate::workspace::manifest::editor::{Edit, Editor, Link};
use crate::workspace::project::{Context, Module, Project};

pub struct Plan {
    /// With its manifests as they will be.
    pub project: Project,
    pub modules: Vec<Module>,
    /// About the declarations.
    pub warnings: Vec<Diagnostic>,
    pub edits: Vec<Edit>,
    /// The targets whose libraries the crates carry.
    pub vendored: Vec<Target>,
}

impl Plan {
    /// Adds to `changes` what `editor`'s workspace needs. No file of the workspace is written.
    pub fn new(
        mut editor: Editor,
        vendoring: &Vendoring,
        context: &Context,
        changes: &mut Changes,
    ) -> Result<Self> {
        let mut project = Project::read(editor.workspace.clone())?;
        let vendored = vendoring.targets(&project.workspace)?;
        let form = match vendored.is_empty() {
            true => Form::Local,
            false => Form::Vendored {
                version: &project.version,
            },
        };

        let mut mistakes = Mistakes::default();
        mistakes.keep(editor.unlink_undeclared(&Vec::from_iter(project.names())));
        let mut crates = Vec::new();
        for declaration in &project.declarations {
            let Some(module) = mistakes.keep(project.open(declaration, context)) else {
                continue;
            };
            let link = Link {
                package: &module.package,
                version: form.version(),
            };
            mistakes.keep(editor.link(declaration, &link));
            let bindings = mistakes.keep(Bindings::render(&project, &module));
            crates.extend(bindings.map(|bindings| (module, bindings)));
        }
        mistakes.or(())?;

        crates::write(&project, &crates, form, changes)?;
        if !crates.is_empty() {
            editor.exclude_crates_from_globs()?;
            if !vendored.is_empty() {
                editor.ensure_workspace_table()?;
                for (module, bindings) in &crates {
                    vendor::carry(
                        module,
                        &bindings.digest,
                        &vendored,
                        vendoring,
                        context.compiler,
                        changes,
                    )?;
                }
            }
        }
        changes.delete_the_rest(&project.workspace.crates_folder());
        let edited: BTreeSet<_> = editor.edits.iter().map(|edit| &*edit.manifest).collect();
        for manifest in editor
            .workspace
            .manifests()
            .filter(|manifest| edited.contains(manifest.path()))
        {
            changes.edit(manifest);
        }
        project.workspace = editor.workspace;
        Ok(Self {
            project,
            warnings: crates
                .iter()
                .flat_map(|(_, bindings)| bindings.warnings.clone())
                .collect(),
            modules: crates.into_iter().map(|(module, _)| module).collect(),
            edits: editor.edits,
            vendored,
        })
    }
}

/// Two path packages of one name cannot share a lockfile.
pub fn check_prefixes(plans: &[Plan]) -> Result<()> {
    let projects = plans.iter().filter(|plan| !plan.modules.is_empty());
    let projects: Vec<_> = projects.map(|plan| &plan.project).collect();
    for (index, first) in projects.iter().enumerate() {
        if let Some(second) = projects[index + 1..]
            .iter()
            .find(|other| other.prefix == first.prefix)
        {
            let roots = [first, second].map(|project| shown(project.workspace.root()));
            return Err(Diagnostic::new(format!(
                "the workspaces `{}` and `{}` both name their generated packages `{}-*`",
                roots[0], roots[1], first.prefix
            ))
            .help(
                "in one of them, set `prefix = \"NAME\"` under `[workspace.metadata.wasm-native]`",
            )
            .into());
        }
    }
    Ok(())
}
