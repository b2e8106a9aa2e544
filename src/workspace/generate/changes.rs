//! The changes that would bring a workspace's files up to date. They are worked out in full
//! before any is made, so a mistake, a full disk or a file that is held open leaves every file as
//! it was.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempPath;

use crate::workspace::diagnostic::{Diagnostic, IoContext, Result, shown};
use crate::workspace::manifest::ownership;
use crate::workspace::manifest::{MANIFEST, Manifest};
use crate::workspace::{files, system};

pub enum Change {
    Create(Vec<u8>),
    Replace(Vec<u8>),
    Delete,
}

#[derive(Default)]
pub struct Changes {
    files: BTreeMap<Utf8PathBuf, Change>,
    /// The generated files that should exist, changed or not.
    wanted: BTreeSet<Utf8PathBuf>,
    /// What a killed run was writing. It makes nothing stale.
    leftovers: Vec<Utf8PathBuf>,
}

impl Changes {
    pub fn iter(&self) -> impl Iterator<Item = (&Utf8Path, &Change)> {
        self.files
            .iter()
            .map(|(path, change)| (path.as_path(), change))
    }

    /// Whether Cargo may now resolve the workspace differently.
    pub fn touches_a_manifest(&self) -> bool {
        self.files.keys().any(|path| path.ends_with(MANIFEST))
    }

    /// Asks for a generated text file. A copy that Git gave CRLF line endings counts as equal.
    pub fn generate(&mut self, path: Utf8PathBuf, text: &str) -> Result<()> {
        let text = ownership::marked(&path, text);
        match fs::read_to_string(&path) {
            Ok(existing)
                if existing
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .eq(text.lines()) =>
            {
                self.keep(path);
                Ok(())
            }
            _ => self.overwrite(path, text.into_bytes()),
        }
    }

    /// Asks for a generated file, unless a file of the user's is in the way.
    pub fn overwrite(&mut self, path: Utf8PathBuf, bytes: Vec<u8>) -> Result<()> {
        if ownership::is_users(&path) {
            let message = format!("`{}` is in the way of a generated file", shown(&path));
            return Err(Diagnostic::new(message)
                .note("it lacks the `@generated` line, so it is not ours to overwrite")
                .help("move or delete it, or give the module another name")
                .into());
        }
        self.claim(path, bytes);
        Ok(())
    }

    /// Asks for a file that is known to be generated, whatever it holds now.
    pub fn claim(&mut self, path: Utf8PathBuf, bytes: Vec<u8>) {
        let change = match ownership::is_vacant(&path) {
            true => Change::Create(bytes),
            false => Change::Replace(bytes),
        };
        self.files.insert(path.clone(), change);
        self.keep(path);
    }

    pub fn keep(&mut self, path: Utf8PathBuf) {
        self.wanted.insert(path);
    }

    /// Deletes the generated files under `crates` that nothing has asked for.
    pub fn delete_the_rest(&mut self, crates: &Utf8Path) {
        for path in ownership::candidates(crates) {
            let is_source = matches!(path.extension(), Some("rs" | "toml"));
            let is_emptied =
                || is_source && files::parent(&path) != crates && ownership::is_vacant(&path);
            if files::is_abandoned(&path) {
                self.leftovers.push(path);
            } else if !self.wanted.contains(&path)
                && (ownership::is_generated(&path) || is_emptied())
            {
                self.files.insert(path, Change::Delete);
            }
        }
    }

    pub fn edit(&mut self, manifest: &Manifest) {
        let beside = files::children(manifest.folder()).into_iter();
        self.leftovers
            .extend(beside.filter(|path| files::is_abandoned(path)));
        let text = manifest.text().as_bytes().to_vec();
        self.files
            .insert(manifest.path().to_owned(), Change::Replace(text));
    }

    /// Writes every new file beside its place, and only then moves them all in.
    pub fn apply(&self) -> Result<()> {
        for path in &self.leftovers {
            _ = fs::remove_file(path);
        }
        let mut created = Vec::new();
        let staged = self.stage(&mut created).inspect_err(|_| {
            for folder in created.iter().rev() {
                _ = fs::remove_dir(folder);
            }
        })?;
        for (path, file) in staged {
            files::commit(file, &path).doing("write", &path)?;
        }
        for (path, _) in self
            .iter()
            .filter(|(_, change)| matches!(change, Change::Delete))
        {
            match fs::remove_file(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                other => other.doing("delete", path)?,
            }
            // Stops at the first folder that still holds something.
            _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
        }
        Ok(())
    }

    fn stage(&self, created: &mut Vec<Utf8PathBuf>) -> Result<Vec<(Utf8PathBuf, TempPath)>> {
        let mut staged = Vec::new();
        for (path, change) in self.iter() {
            match change {
                Change::Create(bytes) => {
                    let missing = path
                        .ancestors()
                        .skip(1)
                        .take_while(|folder| !folder.exists());
                    for folder in missing.collect::<Vec<_>>().into_iter().rev() {
                        fs::create_dir_all(folder).doing("create", folder)?;
                        created.push(folder.to_owned());
                    }
                    staged.push((
                        path.to_owned(),
                        files::stage(path, bytes).doing("write", path)?,
                    ));
                }
                Change::Replace(bytes) => {
                    // A manifest may be a link, and a crash must not leave it empty.
                    let real = path.canonicalize_utf8().doing("write", path)?;
                    system::check_removable(real.as_ref()).doing("write", path)?;
                    let file = files::stage(&real, bytes).doing("write", path)?;
                    system::open_for_upkeep(&file)
                        .and_then(|file| file.sync_all())
                        .doing("write", path)?;
                    staged.push((real, file));
                }
                Change::Delete if path.exists() => {
                    system::check_removable(path.as_ref()).doing("delete", path)?;
                }
                Change::Delete => {}
            }
        }
        Ok(staged)
    }
}
