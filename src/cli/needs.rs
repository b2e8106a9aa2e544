//! The libraries that a command line calls for.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::session::Session;
use crate::target::{Cpu, Target};
use crate::workspace::cargo::selection::{self, Side};
use crate::workspace::cargo::toolchain::{self, Role};
use crate::workspace::diagnostic::Result;
use crate::workspace::generate::plan::Plan;
use crate::workspace::manifest::Manifest;
use crate::workspace::manifest::members::{self, Workspace};
use crate::workspace::project::{Module, Project};

pub struct Need {
    /// The indices of the plan and of the module in it.
    module: (usize, usize),
    pub target: Target,
    pub cpus: Vec<Cpu>,
}

impl Need {
    pub fn module<'a>(&self, plans: &'a [Plan]) -> &'a Module {
        &plans[self.module.0].modules[self.module.1]
    }
}

/// The members that the flags select, or `None` for the whole workspace.
fn selected<'a>(session: &Session, workspace: &'a Workspace) -> Option<Vec<&'a Utf8Path>> {
    let flags = session.environment.flags;
    let named =
        |specs: &[String], name| specs.iter().any(|spec| selection::spec_matches(spec, name));
    let is_selected: &dyn Fn(&'a str, &Utf8Path) -> bool = match flags.workspace {
        true if flags.exclude.is_empty() => return None,
        true => &|name, _| !named(&flags.exclude, name),
        false if !flags.package.is_empty() => &|name, _| named(&flags.package, name),
        false if session.start == session.root => return None,
        false => &|_, folder| folder == session.start,
    };
    let members = workspace
        .packages()
        .map(|(name, manifest)| (name, manifest.folder()));
    Some(
        members
            .filter(|(name, folder)| is_selected(name, folder))
            .map(|(_, folder)| folder)
            .collect(),
    )
}

/// Which generated crates the command line builds.
pub struct Selection<'a> {
    session: &'a Session<'a>,
    is_whole_workspace: bool,
    reached: BTreeSet<(Utf8PathBuf, Side)>,
}

impl<'a> Selection<'a> {
    /// From the root, that is every crate.
    fn new(session: &'a Session<'a>, plans: &[Plan]) -> Self {
        Self::of(
            session,
            plans,
            selected(session, &plans[0].project.workspace),
        )
    }

    /// From the root, that is only what Cargo builds there.
    pub fn for_cargo(session: &'a Session<'a>, plans: &[Plan]) -> Result<Self> {
        let workspace = &plans[0].project.workspace;
        let root = workspace.root_manifest();
        let mut defaults = members::listed_folders(root, "default-members")?;
        if defaults.is_empty() && root.package_name().is_some() {
            defaults.push(root.folder().to_owned());
        }
        let applies = !defaults.is_empty() && !session.environment.flags.workspace;
        let defaults = applies.then(|| defaults.iter().map(Utf8PathBuf::as_path).collect());
        Ok(Self::of(
            session,
            plans,
            selected(session, workspace).or(defaults),
        ))
    }

    fn of(session: &'a Session<'a>, plans: &[Plan], selected: Option<Vec<&Utf8Path>>) -> Self {
        let workspaces: Vec<_> = plans.iter().map(|plan| &plan.project.workspace).collect();
        let everything = || workspaces[0].manifests().map(Manifest::folder).collect();
        Self {
            session,
            is_whole_workspace: selected.is_none(),
            reached: selection::reach(&workspaces, &selected.unwrap_or_else(everything)),
        }
    }

    pub fn has(&self, project: &Project, name: &str, side: Side) -> bool {
        let folder = project.workspace.crates_folder().join(name);
        let is_ours = project.workspace.root() == self.session.root;
        let mut specs = self.session.environment.flags.package.iter();
        let is_member = project.workspace.package(name).is_ok();
        let is_named = (is_ours && self.is_whole_workspace)
            || self.session.start == folder
            || specs.any(|spec| {
                selection::spec_matches(spec, &project.package(name))
                    || (is_ours && spec == name && !is_member)
            });
        self.reached.contains(&(folder, side)) || (side == Side::Target && is_named)
    }
}

pub fn find(session: &Session, plans: &[Plan]) -> Result<Vec<Need>> {
    let selection = Selection::new(session, plans);
    let (toolchain, cache) = (&session.environment.toolchain, session.cache());
    let named = toolchain.triples(&session.environment.flags.target, cache)?;
    let mut needs = BTreeMap::new();
    for (plan_index, plan) in plans.iter().enumerate() {
        for (index, module) in plan.modules.iter().enumerate() {
            let is_for = |side| selection.has(&plan.project, module.name(), side);
            let is_for_target = is_for(Side::Target);

            let mut wanted = Vec::new();
            if is_for_target {
                wanted.extend(named.iter().map(|triple| (triple.clone(), Role::Target)));
            }
            if is_for(Side::Host) || (is_for_target && named.is_empty()) {
                let role = if named.is_empty() {
                    Role::Target
                } else {
                    Role::HostOfCrossBuild
                };
                wanted.push((toolchain.host(cache)?, role));
            }
            for (triple, role) in wanted {
                let target = toolchain::parse_target(&triple)?;
                if !plan.vendored.contains(&target) {
                    let cpus = toolchain.default_cpus(&target, role, cache)?;
                    let symbol = module.job(&target, &cpus).symbol();
                    let module = (plan_index, index);
                    needs.insert(
                        (module, triple, symbol),
                        Need {
                            module,
                            target,
                            cpus,
                        },
                    );
                }
            }
        }
    }
    Ok(needs.into_values().collect())
}

/// Puts the libraries in the cache, and says how many had to be compiled.
pub fn compile(session: &Session, plans: &[Plan], needs: &[Need]) -> Result<usize> {
    for module in plans.iter().flat_map(|plan| &plan.modules) {
        module.witness(session.cache(), None)?;
    }
    let mut compiled = 0;
    for need in needs {
        let module = need.module(plans);
        let library = module.library(&session.compiler, &need.target, &need.cpus)?;
        compiled += usize::from(!library.was_cached);
        session.environment.shell.json(json!({
            "reason": "wasm-native-library",
            "name": module.name(),
            "target": need.target.to_string(),
            "path": library.path,
            "fresh": library.was_cached,
        }));
    }
    Ok(compiled)
}
