//! Completes the crates that `bindings` renders, with a build script and, for vendoring, with
//! what a registry asks of a manifest.

use std::collections::BTreeSet;

use toml_edit::{DocumentMut, value};

use super::build_script;
use super::changes::Changes;
use crate::bindings::{self, BindingCrate, Files, Support};
use crate::workspace::cache::Digest;
use crate::workspace::cargo::lockfile::Lockfile;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::library::code_digest;
use crate::workspace::manifest::MANIFEST;
use crate::workspace::manifest::ownership::{self, ATTRIBUTES, PLACEHOLDER};
use crate::workspace::project::{Module, Project};

/// GitHub and GitLab then fold a crate's files away in a diff.
const REVIEWED_AS_GENERATED: &str = "* linguist-generated=true gitlab-generated\n";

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
            source: module.file.path.file_name().unwrap_or_default(),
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

/// The crates of one workspace, on their way into `changes`.
pub struct Crates<'a> {
    project: &'a Project,
    form: Form<'a>,
    changes: &'a mut Changes,
    support: BTreeSet<Support>,
}

impl<'a> Crates<'a> {
    pub fn new(project: &'a Project, form: Form<'a>, changes: &'a mut Changes) -> Self {
        let support = BTreeSet::new();
        Self {
            project,
            form,
            changes,
            support,
        }
    }

    pub fn add_binding(&mut self, module: &Module, bindings: &Bindings) -> Result<()> {
        let mut files = bindings.files.clone();
        let script = build_script::text(&bindings.digest, self.form);
        files.insert("build.rs".to_owned(), script);
        self.support.extend(&bindings.support);
        let name = module.name();
        let description = format!("The WebAssembly module `{name}`, compiled to native code");
        self.add(
            name,
            files,
            &description,
            module.declaration.license.as_deref(),
        )
    }

    /// Adds a crate that lets Cargo load the workspace without the module. It has the dependencies
    /// that the lockfile gives the real one, so that Cargo has no reason to change that file.
    pub fn add_placeholder(&mut self, name: &str) -> Result<()> {
        let lockfile = Lockfile::read(self.project.workspace.root());
        let package = |name| self.project.package(name);
        let mut manifest = format!(
            "# {PLACEHOLDER}.\n[package]\nname = \"{}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\
             publish = false\n\n[dependencies]\n",
            package(name)
        );
        for support in Support::ALL {
            let (folder, dependency) = (support.name(), package(support.name()));
            if !lockfile.depends(&package(name), &dependency) {
                continue;
            }
            let has_files = support == Support::Emscripten
                && lockfile.depends(&dependency, &package(Support::Wasi.name()));
            let features = if has_files { "\"files\"" } else { "" };
            manifest += &format!(
                "{} = {{ path = \"../{folder}\", package = \"{dependency}\", features = [{features}] }}\n",
                support.key()
            );
            self.support.extend(support.with_neighbours());
        }
        let library = format!(
            "//! {PLACEHOLDER}.\n\n\
             compile_error!(\"build this crate's module, and then run `cargo wasm-native`\");\n"
        );
        let files = [
            (MANIFEST.to_owned(), manifest),
            ("src/lib.rs".to_owned(), library),
        ];
        self.add(name, files.into(), PLACEHOLDER, None)
    }

    /// Adds the support crates that the others need.
    pub fn finish(mut self) -> Result<()> {
        let description = "Support for WebAssembly modules that are compiled to native code";
        let users = Vec::from_iter(self.project.declarations.iter().map(|it| &it.options));
        for support in std::mem::take(&mut self.support) {
            let files = bindings::support_crate(support, &self.project.prefix, &users);
            self.add(
                support.name(),
                files,
                description,
                Some(env!("CARGO_PKG_LICENSE")),
            )?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        name: &str,
        mut files: Files,
        description: &str,
        license: Option<&str>,
    ) -> Result<()> {
        let folder = self.project.workspace.crates_folder().join(name);
        if let (Some(version), Some(manifest)) = (self.form.version(), files.get_mut(MANIFEST)) {
            *manifest = publishable(manifest, version, description, license);
        }
        if !ownership::is_users(&folder.join(ATTRIBUTES)) {
            files.insert(ATTRIBUTES.to_owned(), REVIEWED_AS_GENERATED.to_owned());
        }
        let mut files = files.iter();
        files.try_for_each(|(path, text)| self.changes.generate(folder.join(path), text))
    }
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
