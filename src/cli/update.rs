//! Brings the manifests and generated crates up to date, and says what it changes.

use std::collections::BTreeSet;
use std::fs::File;

use camino::Utf8Path;

use super::needs::Selection;
use super::session::Session;
use crate::workspace::cargo::lockfile::LOCKFILE;
use crate::workspace::cargo::selection::Side;
use crate::workspace::cargo::toolchain;
use crate::workspace::diagnostic::{Diagnostic, Mistakes, Result, shown};
use crate::workspace::generate::changes::{Change, Changes};
use crate::workspace::generate::plan::{self, Plan, Unusable};
use crate::workspace::generate::vendor::Vendoring;
use crate::workspace::manifest::editor::{Action, Editor};
use crate::workspace::manifest::members;
use crate::workspace::project::Project;

pub struct Update<'a> {
    session: &'a Session<'a>,
    /// The session's workspace, then those that its path dependencies belong to.
    pub plans: Vec<Plan>,
    pub changes: Changes,
    /// The packages of the unusable modules that the command can do without.
    pub left_out: Vec<String>,
    lock: Option<File>,
}

impl<'a> Update<'a> {
    /// Plans for the workspace as `edit` leaves it.
    pub fn plan(
        session: &'a Session<'a>,
        vendoring: &Vendoring,
        edit: impl FnOnce(&mut Editor) -> Result<()>,
    ) -> Result<Self> {
        Self::draft(session, vendoring, edit)?.require(|_, _| true)
    }

    /// Plans for one of Cargo's commands, which can do without the modules that it does not build.
    pub fn plan_for_cargo(session: &'a Session<'a>) -> Result<Self> {
        let update = Self::draft(session, &Vendoring::Keep, |_| Ok(()))?;
        let selection = Selection::for_cargo(session, &update.plans)?;
        let sides = [Side::Target, Side::Host];
        update.require(|project, name| sides.iter().any(|&side| selection.has(project, name, side)))
    }

    /// Fails for the unusable modules that are needed, or else warns of the others.
    fn require(mut self, is_needed: impl Fn(&Project, &str) -> bool) -> Result<Self> {
        let (mut mistakes, mut warnings) = (Mistakes::default(), Vec::new());
        let mut skipped = Vec::new();
        for plan in &mut self.plans {
            for Unusable { name, why } in plan.unusable.drain(..) {
                let aside =
                    |it: Diagnostic| it.note(format!("this command does not need `{name}`"));
                self.left_out.push(plan.project.package(&name));
                let is_built = plan
                    .project
                    .declaration(&name)
                    .is_some_and(|it| it.recipe.makes_module());
                match is_needed(&plan.project, &name) {
                    true => why.0.into_iter().for_each(|it| mistakes.push(it)),
                    // Only those who use a guest need its compiler.
                    false if is_built => skipped.extend(why.0.first().map(|it| {
                        format!("{name}, which this command does not need: {}", it.message)
                    })),
                    false => warnings.extend(why.0.into_iter().map(aside)),
                }
            }
            warnings.extend(
                plan.modules
                    .iter()
                    .flat_map(|module| module.warnings.clone()),
            );
            warnings.append(&mut plan.warnings);
        }
        mistakes.or(())?;
        let shell = self.session.environment.shell;
        warnings.iter().for_each(|warning| shell.warning(warning));
        skipped.iter().for_each(|it| shell.status("Skipping", it));
        Ok(self)
    }

    fn draft(
        session: &'a Session<'a>,
        vendoring: &Vendoring,
        edit: impl FnOnce(&mut Editor) -> Result<()>,
    ) -> Result<Self> {
        let lock = members::lock(&session.root);
        let mut editor = Editor::new(session.workspace()?);
        edit(&mut editor)?;
        let linked = editor.workspace.load_linked()?;

        let context = session.context();
        let mut changes = Changes::default();
        let mut plans = vec![Plan::new(editor, vendoring, &context, &mut changes)?];
        for workspace in linked {
            plans.push(Plan::new(
                Editor::new(workspace),
                &Vendoring::Keep,
                &context,
                &mut changes,
            )?);
        }
        plan::check_prefixes(&plans)?;
        Ok(Self {
            session,
            plans,
            changes,
            left_out: Vec::new(),
            lock,
        })
    }

    pub fn project(&self) -> &Project {
        &self.plans[0].project
    }

    /// Refuses to `verb` a workspace that declares nothing.
    pub fn require_modules(&self, verb: &str) -> Result<()> {
        if self.plans[0].modules.is_empty() {
            let message = format!("no modules are declared, so there is nothing to {verb}");
            return Err(Diagnostic::new(message)
                .help("declare one with `cargo wasm-native add FILE`")
                .into());
        }
        Ok(())
    }

    pub fn apply(&mut self) -> Result<()> {
        if self.session.environment.flags.is_locked() {
            self.check_locked()?;
        }
        self.changes.apply()?;
        self.lock = None;
        self.plans.iter().for_each(|plan| self.announce(plan));
        Ok(())
    }

    /// Records new dependencies in an existing lockfile, as `cargo add` does. Not needed where a
    /// Cargo command follows.
    pub fn refresh_lockfile(&self) {
        let environment = self.session.environment;
        let workspace = &self.project().workspace;
        if environment.flags.is_locked()
            || !self.changes.touches_a_manifest()
            || !workspace.root().join(LOCKFILE).exists()
        {
            return;
        }
        let mut cargo = environment.toolchain.cargo("update");
        cargo
            .args(["--workspace", "--manifest-path"])
            .arg(workspace.root_manifest().path());
        cargo.args(environment.toolchain.offline.then_some("--offline"));
        if let Err(error) = toolchain::output(&mut cargo) {
            let warning = Diagnostic::new(format!("could not update `{LOCKFILE}`"));
            environment.shell.warning(&warning.because(error));
        }
    }

    fn check_locked(&self) -> Result<()> {
        let mut existing = self
            .changes
            .iter()
            .filter(|(_, change)| !matches!(change, Change::Create(_)));
        let Some((first, _)) = existing.next() else {
            return Ok(());
        };
        let mut refusal = Diagnostic::new(format!(
            "`{}` needs to be updated, but `--locked` was passed",
            shown(first)
        ));
        if let more @ 1.. = existing.count() {
            refusal = refusal.note(format!(
                "with {more} more; `cargo wasm-native --check` shows the differences"
            ));
        }
        Err(refusal
            .help("run `cargo wasm-native` without `--locked`, and commit the result")
            .into())
    }

    fn announce(&self, plan: &Plan) {
        let shell = self.session.environment.shell;
        for edit in &plan.edits {
            let (verb, preposition) = match edit.action {
                Action::Add => ("Adding", "to"),
                Action::Update => ("Updating", "in"),
                Action::Remove => ("Removing", "from"),
            };
            let manifest = shown(&edit.manifest);
            match edit.keys.split_last().expect("an edit has a key") {
                (key, []) => shell.status(verb, format!("[{key}] {preposition} {manifest}")),
                (key, table) => shell.status(
                    verb,
                    format!("{key} {preposition} [{}] in {manifest}", table.join(".")),
                ),
            }
        }
        let crates = plan.project.workspace.crates_folder();
        let crate_of =
            |path: &'_ Utf8Path| Some(crates.join(path.strip_prefix(&crates).ok()?.iter().next()?));
        let changed: BTreeSet<_> = self
            .changes
            .iter()
            .filter_map(|(path, _)| crate_of(path))
            .collect();
        for folder in changed {
            let remains = folder.join("Cargo.toml").exists();
            shell.status(
                if remains { "Generating" } else { "Removing" },
                shown(&folder),
            );
        }
    }
}
