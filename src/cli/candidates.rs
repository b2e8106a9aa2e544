//! With nothing declared: the .wasm files within reach, each with the line that adds it.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::session::Session;
use super::shell::printable;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::files;
use crate::workspace::manifest::names;
use crate::workspace::project::Project;

pub fn show(session: &Session, project: &Project) -> Result<()> {
    let environment = session.environment;
    let shell = environment.shell;
    let own = modules_under(&session.root);
    let mut found: Vec<_> = own
        .iter()
        .map(|path| (files::relative(path, &environment.current_folder), None))
        .collect();

    let mut packages = project
        .packages(&session.context())
        .all()
        .unwrap_or_else(|error| {
            let warning = Diagnostic::new("could not look inside the dependencies");
            shell.warning(&warning.because(error));
            Vec::new()
        });
    packages.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
    for package in &packages {
        let spec = match packages
            .iter()
            .filter(|other| other.name == package.name)
            .count()
        {
            1 => package.name.clone(),
            _ => format!("{}@{}", package.name, package.version),
        };
        let inside = modules_under(&package.folder)
            .into_iter()
            .filter(|path| !own.contains(path));
        found.extend(
            inside.map(|path| (files::relative(&path, &package.folder), Some(spec.clone()))),
        );
    }

    shell.note(&match found.is_empty() {
        true => Diagnostic::new("no modules are declared, and there is no .wasm file in the workspace or its dependencies")
            .help("declare one with `cargo wasm-native add FILE`"),
        false => Diagnostic::new("no modules are declared; each line below declares one that was found"),
    });
    let mut taken: BTreeSet<_> = project
        .workspace
        .dependencies()
        .map(|entry| entry.name.to_owned())
        .collect();
    taken.extend(
        project
            .workspace
            .packages()
            .map(|(name, _)| name.to_owned()),
    );
    for (path, package) in found {
        let path = if path.as_str().starts_with('-') {
            Utf8Path::new(".").join(path)
        } else {
            path
        };
        let mut words = vec!["cargo", "wasm-native", "add", path.as_str()];
        words.extend(package.iter().flat_map(|package| ["--from", package]));
        let natural = names::for_file(&path);
        let numbered = (2..).map(|number| format!("{natural}-{number}"));
        let mut choices = [natural.clone(), format!("{natural}-wasm")]
            .into_iter()
            .chain(numbered);
        let name = choices
            .find(|name| taken.insert(name.clone()))
            .expect("there is no last number");
        if name != natural {
            words.extend(["--name", &name]);
        }
        let command = Vec::from_iter(words.into_iter().map(quoted)).join(" ");
        match shell.wants_json() {
            true => shell.json(json!({ "reason": "wasm-native-candidate", "path": path, "from": package, "command": command })),
            false => shell.print(printable(&command)),
        }
    }
    Ok(())
}

/// Leaves out hidden folders and those of build output.
fn modules_under(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut paths = files::walk(folder, |folder| {
        let name = folder.file_name().unwrap_or_default();
        !name.starts_with('.') && name != "target" && !folder.join("CACHEDIR.TAG").exists()
    });
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
    });
    paths
}

/// `word` as a POSIX shell would take it literally.
fn quoted(word: &str) -> String {
    match word
        .chars()
        .all(|c| c.is_alphanumeric() || "-_./@+".contains(c))
    {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
