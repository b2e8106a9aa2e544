//! Keeps the path dependencies on the generated crates in step with the declarations.

use camino::{Utf8Path, Utf8PathBuf};
use toml_edit::{InlineTable, Value};

use super::declaration::{Declaration, Level};
use super::members::Workspace;
use super::names;
use super::ownership::{CRATES, GeneratedCrate};
use super::{Dependency, Manifest, Section};
use crate::workspace::diagnostic::{Diagnostic, Mistakes, Result, shown};
use crate::workspace::files;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Add,
    Update,
    Remove,
}

/// One edit of a manifest, to be told to the user.
pub struct Edit {
    pub action: Action,
    pub manifest: Utf8PathBuf,
    /// The path of keys to the entry.
    pub keys: Vec<String>,
}

/// A workspace and the edits made to it in memory.
pub struct Editor {
    pub workspace: Workspace,
    pub edits: Vec<Edit>,
}

/// What a dependency on a generated crate must say.
pub struct Link<'a> {
    pub package: &'a str,
    /// For a crate that can be published.
    pub version: Option<&'a str>,
}

/// The name of the generated crate of `workspace` that `dependency` leads to.
fn linked_name(workspace: &Workspace, dependency: &Dependency) -> Option<String> {
    let generated = GeneratedCrate::at(&workspace.origin(dependency)?.folder()?)?;
    (generated.root == workspace.root()).then_some(generated.name)
}

/// The prefix of the generated packages' names. It is chosen once, from a member's name, and
/// from then on read back from the dependencies, which are committed even if the crates are not.
pub fn prefix(workspace: &Workspace) -> String {
    let in_use = workspace.dependencies().find_map(|dependency| {
        let suffix = format!("-{}", linked_name(workspace, &dependency)?);
        dependency
            .field("package")?
            .strip_suffix(&suffix)
            .filter(|prefix| names::is_well_formed(prefix))
    });
    in_use.map(str::to_owned).unwrap_or_else(|| {
        let first = workspace.packages().map(|(name, _)| name).next();
        let prefix = first
            .map(|name| format!("{name}-wasm"))
            .filter(|prefix| names::is_well_formed(prefix));
        prefix.unwrap_or_else(|| "workspace-wasm".to_owned())
    })
}

impl Editor {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            workspace,
            edits: Vec::new(),
        }
    }

    pub fn add(&mut self, folder: &Utf8Path, keys: &[&str], value: &Value) -> Result<()> {
        self.edit(Action::Add, folder, keys, |manifest| {
            manifest.with(keys, value)
        })
    }

    pub fn update(&mut self, folder: &Utf8Path, keys: &[&str], value: &Value) -> Result<()> {
        self.edit(Action::Update, folder, keys, |manifest| {
            manifest.with(keys, value)
        })
    }

    pub fn remove(&mut self, folder: &Utf8Path, keys: &[&str]) -> Result<()> {
        self.edit(Action::Remove, folder, keys, |manifest| {
            manifest.without(keys)
        })
    }

    /// `cargo package` takes unpublished crates together only from a workspace.
    pub fn ensure_workspace_table(&mut self) -> Result<()> {
        if self.workspace.root_manifest().has_workspace() {
            return Ok(());
        }
        let (root, keys) = (self.workspace.root().to_owned(), ["workspace"]);
        self.edit(Action::Add, &root, &keys, |manifest| {
            manifest.with_section(&keys, &[])
        })
    }

    /// With `members = ["*"]`, Cargo would take the folder of generated crates for a package.
    pub fn exclude_crates_from_globs(&mut self) -> Result<()> {
        let root = self.workspace.root_manifest().clone();
        let keys = ["workspace", "exclude"];
        let covers = |member: &str| {
            glob::Pattern::new(member.trim_start_matches("./").trim_end_matches('/'))
                .is_ok_and(|pattern| pattern.matches(CRATES))
        };
        if !root.strings(&["workspace", "members"]).any(covers)
            || root
                .strings(&keys)
                .any(|folder| Utf8Path::new(folder).ends_with(CRATES))
        {
            return Ok(());
        }
        self.edit(Action::Update, root.folder(), &keys, |manifest| {
            manifest.with_element(&keys, CRATES)
        })
    }

    fn edit(
        &mut self,
        action: Action,
        folder: &Utf8Path,
        keys: &[&str],
        change: impl FnOnce(&Manifest) -> Result<Manifest>,
    ) -> Result<()> {
        let manifest = self.workspace.manifest(folder).expect("a member's folder");
        let edited = change(manifest)?;
        if edited.text() != manifest.text() {
            self.edits.push(Edit {
                action,
                manifest: edited.path().to_owned(),
                keys: keys.iter().map(|&key| key.to_owned()).collect(),
            });
            self.workspace.replace(edited);
        }
        Ok(())
    }

    /// Adds the dependency that `declaration` needs, and corrects every one that leads to its crate.
    pub fn link(&mut self, declaration: &Declaration, link: &Link) -> Result<()> {
        let before = self.workspace.clone();
        let name = &*declaration.name;
        let generated = before.crates_folder().join(name);
        let leads_to_it = |entry: &Dependency| {
            before
                .origin(entry)
                .and_then(|origin| origin.folder())
                .as_ref()
                == Some(&generated)
        };
        let mut fields = vec![("package", link.package)];
        fields.extend(link.version.map(|version| ("version", version)));

        for entry in before
            .dependencies()
            .filter(|entry| !entry.is_inherited() && leads_to_it(entry))
        {
            self.edit(
                Action::Update,
                entry.manifest.folder(),
                &entry.keys,
                |manifest| {
                    let key = |field| [&entry.keys[..], &[field]].concat();
                    let mut manifest = match link.version {
                        Some(_) => manifest.clone(),
                        None => manifest.without(&key("version"))?,
                    };
                    for &(field, value) in fields
                        .iter()
                        .filter(|(field, value)| entry.field(field) != Some(value))
                    {
                        manifest = manifest.with(&key(field), &value.into())?;
                    }
                    Ok(manifest)
                },
            )?;
        }

        let folder = declaration.manifest.folder();
        let entries = before
            .manifest(folder)
            .expect("a member's folder")
            .dependencies();
        let mut entries = entries.iter().filter(|entry| match declaration.level {
            Level::Workspace => entry.section == Section::Workspace,
            Level::Package => !matches!(entry.section, Section::Workspace | Section::Patch),
        });
        if !entries.clone().any(leads_to_it) {
            if let Some(other) =
                entries.find(|entry| names::crate_name(entry.name) == names::crate_name(name))
            {
                let place = other.place();
                if other
                    .folder()
                    .is_some_and(|it| it.ends_with(Utf8Path::new(CRATES).join(name)))
                {
                    return Err(led_astray(name, before.root()).at(place).into());
                }
                let note = format!(
                    "the dependency `{}` is at {}:{}",
                    other.name,
                    shown(&place.path),
                    place.line()
                );
                return Err(clash(declaration, "a dependency").note(note).into());
            }
            let path = files::relative(&generated, folder);
            let entry = InlineTable::from_iter([("path", path.as_str())].into_iter().chain(fields));
            let keys = match declaration.level {
                Level::Workspace => &["workspace", "dependencies", name][..],
                Level::Package => &["dependencies", name],
            };
            self.add(folder, keys, &entry.into())?;
        }
        self.check_users(declaration)
    }

    /// A package's own library would shadow a dependency of the same name in its binaries and tests.
    fn check_users(&self, declaration: &Declaration) -> Result<()> {
        let name = &*declaration.name;
        for (package, manifest) in self.workspace.packages() {
            let library = manifest.string(&["lib", "name"]).unwrap_or(package);
            let has_library =
                manifest.get(&["lib"]).is_some() || manifest.folder().join("src/lib.rs").exists();
            if names::crate_name(library) == names::crate_name(name)
                && has_library
                && manifest.get(&["dependencies", name]).is_some()
            {
                return Err(clash(declaration, "the library of a package that uses it").into());
            }
        }
        Ok(())
    }

    /// Removes every dependency on the crate `name`, the members' too, and what features say of it.
    pub fn unlink(&mut self, name: &str) -> Result<()> {
        let before = self.workspace.clone();
        for entry in before.dependencies() {
            if linked_name(&before, &entry).as_deref() != Some(name) {
                continue;
            }
            let folder = entry.manifest.folder();
            self.remove(folder, &entry.keys)?;
            for keys in entry.features() {
                self.edit(Action::Update, folder, &keys, |manifest| {
                    manifest.without_elements(&keys, |value| entry.is_enabled_by(value))
                })?;
            }
        }
        Ok(())
    }

    /// Removes the dependencies on crates that are no longer declared, unless a member inherits one
    /// or a feature mentions it.
    pub fn unlink_undeclared(&mut self, declared: &[&str]) -> Result<()> {
        let before = self.workspace.clone();
        let mut mistakes = Mistakes::default();
        for entry in before.dependencies() {
            let Some(name) = linked_name(&before, &entry) else {
                continue;
            };
            if declared.contains(&&*name) || names::support_names().any(|support| support == name) {
                continue;
            }
            let used_at = match entry.features().next() {
                Some(keys) => Some(entry.manifest.value_place(&keys)),
                None => entry.is_inherited().then(|| entry.place()),
            };
            if let Some(place) = used_at {
                mistakes.push(
                    Diagnostic::new(format!("the module `{name}` is used here but no longer declared"))
                        .at(place)
                        .help(format!(
                            "declare it again, use its new name here, or run `cargo wasm-native remove {name}`"
                        )),
                );
            } else {
                self.remove(entry.manifest.folder(), &entry.keys)?;
            }
        }
        mistakes.or(())
    }
}

fn clash(declaration: &Declaration, other: &str) -> Diagnostic {
    let name = &declaration.name;
    Diagnostic::new(format!("the module `{name}` has the same name as {other}"))
        .at(declaration.place(&[]))
        .help(format!(
            "give the module another name, such as `{name}-wasm`"
        ))
}

fn led_astray(name: &str, root: &Utf8Path) -> Diagnostic {
    Diagnostic::new(format!("the dependency `{name}` leads to the generated crates of another workspace"))
        .note(format!("this package's workspace is `{root}`"))
        .help("if it is a member of the other through a link, run this there; if it has moved, delete this line")
}
