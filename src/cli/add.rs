//! `add`: declares a module.

use camino::{Utf8Path, Utf8PathBuf};
use toml_edit::{InlineTable, Value};

use super::session::{Environment, Session};
use super::update::Update;
use crate::workspace::cache::Access;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::files;
use crate::workspace::generate::vendor::Vendoring;
use crate::workspace::manifest::Manifest;
use crate::workspace::manifest::declaration::Level;
use crate::workspace::manifest::editor::Editor;
use crate::workspace::manifest::members::Workspace;
use crate::workspace::manifest::names;
use crate::workspace::project::Project;

#[derive(clap::Args)]
pub struct Add {
    /// The .wasm or .wat file
    file: Utf8PathBuf,
    /// The name of its crate [default: from the file's name]
    #[arg(long)]
    name: Option<String>,
    /// Take FILE from inside this Cargo dependency
    #[arg(long, value_name = "PACKAGE")]
    from: Option<String>,
}

pub fn run(environment: &Environment, args: &Add) -> Result<()> {
    let session = environment.session(Access::ReadWrite)?;
    let name = args
        .name
        .clone()
        .unwrap_or_else(|| names::for_file(&args.file));
    names::check(&name)?;

    let mut level = Level::Package;
    let planned = Update::plan(&session, &Vendoring::Keep, |editor| {
        level = declare(&session, editor, &name, args)?;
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

fn declare(session: &Session, editor: &mut Editor, name: &str, args: &Add) -> Result<Level> {
    let (manifest, level) = destination(session, &editor.workspace)?;
    let folder = manifest.folder().to_owned();
    let path = match args.from {
        Some(_) => args.file.clone(),
        None => way_to(&session.environment.absolute(&args.file), &folder),
    };
    if let Some(existing) = Project::read(editor.workspace.clone())?.declaration(name) {
        if (
            existing.manifest.folder(),
            &existing.path,
            &existing.package,
        ) == (&folder, &path, &args.from)
        {
            return Ok(existing.level);
        }
        return Err(
            Diagnostic::new(format!("a module named `{name}` is already declared"))
                .at(existing.place(&[]))
                .help("pass `--name` to give the new one another name")
                .into(),
        );
    }
    let value = match &args.from {
        Some(package) => {
            InlineTable::from_iter([("package", &**package), ("path", path.as_str())]).into()
        }
        None => Value::from(path.as_str()),
    };
    editor.add(&folder, &level.keys(&["dependencies", name]), &value)?;
    Ok(level)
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
