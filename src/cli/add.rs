//! `add`: declares a module.

use camino::{Utf8Path, Utf8PathBuf};
use toml_edit::{InlineTable, Value};

use super::args::refuse;
use super::fetch::Argument;
use super::session::{Environment, Session};
use super::update::Update;
use crate::workspace::cache::Access;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::generate::vendor::Vendoring;
use crate::workspace::manifest::Manifest;
use crate::workspace::manifest::declaration::{Declaration, Level};
use crate::workspace::manifest::editor::Editor;
use crate::workspace::manifest::members::Workspace;
use crate::workspace::manifest::names;
use crate::workspace::manifest::source::{Remote, Source};
use crate::workspace::project::Project;
use crate::workspace::{files, system};

#[derive(clap::Args)]
pub struct Add {
    /// A .wasm or .wat file, `npm:NAME[@VERSION][/PATH]` or a URL
    #[arg(value_name = "FILE|npm:NAME|URL")]
    module: String,
    /// The name of its crate [default: from the file's or the package's name]
    #[arg(long)]
    name: Option<String>,
    /// Take FILE from inside this Cargo dependency
    #[arg(long, value_name = "PACKAGE")]
    from: Option<String>,
}

pub fn run(environment: &Environment, args: &Add) -> Result<()> {
    let session = environment.session(Access::ReadWrite)?;
    if let Some(name) = &args.name {
        names::check(name)?;
    }
    let (mut name, mut level) = (String::new(), Level::Package);
    let planned = Update::plan(&session, &Vendoring::Keep, |editor| {
        let folder;
        (folder, level) = destination(&session, &editor.workspace)
            .map(|(manifest, level)| (manifest.folder().to_owned(), level))?;
        let new = New::of(&session, args, &folder)?;
        level = new.declare(editor, &folder, level)?;
        name = new.name;
        Ok(())
    });
    let mut update = planned.map_err(|mut error| {
        // The new line was never saved, so there is no such place to point at.
        for diagnostic in &mut error.0 {
            diagnostic.place.take_if(|place| {
                std::fs::read_to_string(&place.path).is_ok_and(|saved| saved != *place.text)
            });
        }
        error
    })?;
    update.apply()?;
    update.refresh_lockfile();
    if level == Level::Workspace {
        let hint =
            format!("to use it, put `{name}.workspace = true` in a member's `[dependencies]`");
        environment.shell.note(&Diagnostic::new(hint));
    }
    Ok(())
}

/// What is to be declared.
struct New {
    name: String,
    source: Source,
    path: Option<Utf8PathBuf>,
    sha256: Option<String>,
}

impl New {
    /// For the manifest in `folder`.
    fn of(session: &Session, args: &Add, folder: &Utf8Path) -> Result<Self> {
        let name = |file: &str| (args.name.clone()).unwrap_or_else(|| names::for_file(file.into()));
        let file = Utf8Path::new(&args.module);
        let (source, path) = match (&args.from, Argument::parse(&args.module)?) {
            (Some(_), Some(_)) => refuse("`--from` goes only with a file"),
            (Some(package), None) => {
                let path = system::with_slashes(file.to_owned());
                (Source::Package(package.clone()), path)
            }
            (None, None) => {
                let path = way_to(&session.environment.absolute(file), folder);
                (Source::Manifest, path)
            }
            (None, Some(argument)) => {
                let download = argument.get(&session.downloads, folder, session.cache())?;
                return Ok(Self {
                    name: name(download.remote.last_name()),
                    sha256: Some(download.sha256().to_owned()),
                    source: Source::Remote(download.remote),
                    path: argument.path,
                });
            }
        };
        Ok(Self {
            name: name(&args.module),
            source,
            path: Some(path),
            sha256: None,
        })
    }

    /// Gives the level at which it now stands.
    fn declare(&self, editor: &mut Editor, folder: &Utf8Path, level: Level) -> Result<Level> {
        let name = &self.name;
        let project = Project::read(editor.workspace.clone())?;
        let Some(existing) = project.declaration(name) else {
            let value = match (&self.source, &self.path) {
                (Source::Manifest, Some(path)) => Value::from(path.as_str()),
                _ => InlineTable::from_iter(self.entries()).into(),
            };
            editor.add(folder, &level.keys(&["dependencies", name]), &value)?;
            return Ok(level);
        };
        if existing.manifest.folder() != folder || !self.is_a_version_of(existing) {
            return Err(
                Diagnostic::new(format!("a module named `{name}` is already declared"))
                    .at(existing.place(&[]))
                    .help("pass `--name` to give the new one another name")
                    .into(),
            );
        }
        // A hash that is already there for this very version must hold, and not be replaced.
        if self.sha256.is_some() && (existing.source != self.source || existing.sha256.is_none()) {
            for (key, value) in self.entries() {
                editor.update(folder, &existing.keys(&[key]), &value.into())?;
            }
        }
        Ok(existing.level)
    }

    fn is_a_version_of(&self, existing: &Declaration) -> bool {
        let is_same_source = match (&self.source, &existing.source) {
            (Source::Remote(Remote::Npm(new)), Source::Remote(Remote::Npm(old))) => {
                new.name == old.name
            }
            (new, old) => new == old,
        };
        is_same_source && (self.path.is_none() || self.path == existing.path)
    }

    fn entries(&self) -> Vec<(&'static str, String)> {
        let source = match &self.source {
            Source::Manifest => None,
            Source::Package(package) => Some(("package", package.clone())),
            Source::Remote(remote) => Some(remote.entry()),
        };
        let path = self.path.as_ref().map(|path| ("path", path.to_string()));
        let sha256 = self.sha256.clone().map(|hash| ("sha256", hash));
        [source, path, sha256].into_iter().flatten().collect()
    }
}

/// A shell's `$PWD` may lead to `folder` through a link, which other clones would not have.
fn way_to(file: &Utf8Path, folder: &Utf8Path) -> Utf8PathBuf {
    let is_folder = |above: &&Utf8Path| files::are_same(above, folder);
    files::relative(file, file.ancestors().find(is_folder).unwrap_or(folder))
}

/// The package that `-p` names or that we are in, or else the workspace.
fn destination<'a>(session: &Session, workspace: &'a Workspace) -> Result<(&'a Manifest, Level)> {
    let flags = session.environment.flags;
    let root = workspace.root_manifest();
    let current = workspace.manifest(&session.start).unwrap_or(root);
    match &flags.package[..] {
        [] if (flags.workspace && root.has_workspace()) || current.package_name().is_none() => {
            Ok((root, Level::Workspace))
        }
        [] => Ok((current, Level::Package)),
        [package] => Ok((workspace.package(package)?, Level::Package)),
        _ => Err(Diagnostic::new("a module is declared in one place")
            .help("pass `--workspace` to share it among members")
            .into()),
    }
}
