//! Works out what a workspace's manifests and generated crates should be.

use std::collections::BTreeSet;

use super::changes::Changes;
use super::crates::{Bindings, Crates, Form};
use super::vendor::{self, Vendoring};
use crate::target::Target;
use crate::workspace::diagnostic::{Diagnostic, Error, Mistakes, Result, shown};
use crate::workspace::manifest::editor::{Edit, Editor, Link};
use crate::workspace::manifest::{MANIFEST, ownership};
use crate::workspace::project::{Context, Module, Project};
use crate::workspace::sources::build::Copies;

pub struct Plan {
    /// With its manifests as they will be.
    pub project: Project,
    pub modules: Vec<Module>,
    /// About the declarations.
    pub warnings: Vec<Diagnostic>,
    pub unusable: Vec<Unusable>,
    pub edits: Vec<Edit>,
    /// The targets whose libraries the crates carry.
    pub vendored: Vec<Target>,
}

/// A declaration that cannot be given its crate now. That need not stop a build which does not use
/// it, and which may be the very one that makes the module.
pub struct Unusable {
    pub name: String,
    pub why: Error,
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

        let copies = match vendoring {
            Vendoring::Keep => Copies::Used,
            Vendoring::For(_) => Copies::Ignored,
        };

        let mut mistakes = Mistakes::default();
        mistakes.keep(editor.unlink_undeclared(&Vec::from_iter(project.names())));
        let (mut crates, mut unusable) = (Vec::new(), Vec::new());
        for declaration in &project.declarations {
            let link = Link {
                package: &project.package(&declaration.name),
                version: form.version(),
            };
            mistakes.keep(editor.link(declaration, &link));
            let rendered = project
                .open_with(declaration, context, copies)
                .and_then(|module| {
                    Bindings::render(&project, &module).map(|bindings| (module, bindings))
                });
            let name = declaration.name.clone();
            match rendered {
                Ok(rendered) => crates.push(rendered),
                Err(why) => unusable.push(Unusable { name, why }),
            }
        }
        if let Err(mut error) = mistakes.or(()) {
            error.0.extend(unusable.into_iter().flat_map(|it| it.why.0));
            return Err(error);
        }

        let folder = project.workspace.crates_folder();
        let mut writer = Crates::new(&project, form, changes);
        for (module, bindings) in &crates {
            writer.add_binding(module, bindings)?;
        }
        for Unusable { name, .. } in &unusable {
            if ownership::is_vacant(&folder.join(name).join(MANIFEST)) {
                writer.add_placeholder(name)?;
            }
        }
        writer.finish()?;
        if !project.declarations.is_empty() {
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
        // An unusable module keeps the crate that it has, with all that this may depend on.
        if unusable.is_empty() {
            changes.delete_the_rest(&folder);
        }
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
            unusable,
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
