//! Completes the crates that `bindings` renders, with a build script and, for vendoring, with
//! what a registry asks of a manifest.

use std::collections::BTreeSet;

use camino::Utf8Path;
use toml_edit::{DocumentMut, value};

use super::build_script;
use super::changes::Changes;
use crate::bindings::{self, BindingCrate, Files, Support};
use crate::workspace::cache::Digest;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::library::code_digest;
use crate::workspace::manifest::MANIFEST;
use crate::workspace::project::{Module, Project};

#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// The libraries come from the tool.
    Local,
    /// The crates carry their libraries and can be published.
    Vendored { version: &'a str },
}

impl<'a> Form<'a> {
    pub fn version(self) -> Option<&'a str> {
        match self {
            Self::Local => None,
            Self::Vendored { version } => Some(version),
        }
    }
}

/// A module's binding crate, as `bindings` renders it.
pub struct Bindings {
    /// Changes whenever a library could stop fitting the crate.
    pub digest: Digest,
    pub warnings: Vec<Diagnostic>,
    files: Files,
    support: BTreeSet<Support>,
}

impl Bindings {
    pub fn render(project: &Project, module: &Module) -> Result<Self> {
        let declaration = &module.declaration;
        let generated = bindings::binding_crate(&BindingCrate {
            name: module.name(),
            prefix: &project.prefix,
            source: declaration.path.file_name().unwrap_or_default(),
            interface: &module.interface,
            options: &module.file.options,
            config: &declaration.config,
        });
        let generated = generated.map_err(|errors| declaration.locate(errors))?;
        Ok(Self {
            digest: Digest::of_value(&(&module.interface, code_digest(&generated.files))),
            warnings: declaration.locate(generated.warnings).0,
            files: generated.files,
            support: generated.support,
        })
    }
}

/// Adds the modules' crates, and the support crates that they need, to `changes`.
pub fn write(
    project: &Project,
    crates: &[(Module, Bindings)],
    form: Form,
    changes: &mut Changes,
) -> Result<()> {
    let mut add =
        |folder: &Utf8Path, mut files: Files, description: &str, license: Option<&str>| {
            if let (Some(version), Some(manifest)) = (form.version(), files.get_mut(MANIFEST)) {
                *manifest = publishable(manifest, version, description, license);
            }
            files
                .iter()
                .try_for_each(|(path, text)| changes.generate(folder.join(path), text))
        };
    for (module, bindings) in crates {
        let mut files = bindings.files.clone();
        files.insert(
            "build.rs".to_owned(),
            build_script::text(&bindings.digest, form),
        );
        let description = format!(
            "The WebAssembly module `{}`, compiled to native code",
            module.name()
        );
        add(
            &module.folder,
            files,
            &description,
            module.declaration.license.as_deref(),
        )?;
    }
    for &support in BTreeSet::from_iter(crates.iter().flat_map(|(_, bindings)| &bindings.support)) {
        let folder = project.workspace.crates_folder().join(support.name());
        let files = bindings::support_crate(support, &project.prefix);
        let description = "Support for WebAssembly modules that are compiled to native code";
        add(&folder, files, description, Some(env!("CARGO_PKG_LICENSE")))?;
    }
    Ok(())
}

fn publishable(manifest: &str, version: &str, description: &str, license: Option<&str>) -> String {
    let mut document: DocumentMut = manifest.parse().expect("we generate valid manifests");
    let package = document["package"].as_table_mut().expect("a package");
    package.remove("publish");
    package["version"] = value(version);
    package.entry("description").or_insert(value(description));
    if let Some(license) = license {
        package["license"] = value(license);
    }
    // Cargo would otherwise leave out whatever Git ignores, as it often does `*.a`.
    package["include"] = value(toml_edit::Array::from_iter(["/build.rs", "/lib", "/src"]));
    let dependencies = document
        .get_mut("dependencies")
        .and_then(|table| table.as_table_mut());
    for (_, dependency) in dependencies.into_iter().flat_map(|table| table.iter_mut()) {
        if let Some(table) = dependency
            .as_inline_table_mut()
            .filter(|table| table.contains_key("path"))
        {
            // The libraries fit this very runtime and no other.
            table.insert("version", format!("={version}").into());
            table.fmt();
        }
    }
    document.to_string()
}
