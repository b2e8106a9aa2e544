//! The steps of a guest's build, each of which runs again only when its files or its key change.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::workspace::cache::{Cache, Digest};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::files;

pub struct Steps<'a> {
    cache: &'a Cache,
    pub folder: &'a Utf8Path,
}

#[derive(Serialize, Deserialize)]
pub struct Made<T> {
    /// The files that were read, or would have been.
    pub inputs: Vec<Utf8PathBuf>,
    pub outputs: Vec<Utf8PathBuf>,
    pub value: T,
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    key: Digest,
    /// Of all the inputs and outputs.
    files: Digest,
    made: Made<T>,
}

impl<'a> Steps<'a> {
    pub fn new(cache: &'a Cache, folder: &'a Utf8Path) -> Self {
        Self { cache, folder }
    }

    pub fn path(&self, name: &str) -> Utf8PathBuf {
        self.folder.join(name)
    }

    /// A key that holds only for this build of the tool.
    pub fn own_key(&self, key: &impl Serialize) -> Result<Digest> {
        self.cache.key(key)
    }

    /// Leaves an identical file as it is, for the sake of Cargo, which goes by times.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<Utf8PathBuf> {
        let (path, contents) = (self.path(name), contents.as_ref());
        if !fs::read(&path).is_ok_and(|old| old == contents) {
            fs::create_dir_all(files::parent(&path))
                .and_then(|()| files::write_atomically(&path, contents))
                .doing("write", &path)?;
        }
        Ok(path)
    }

    fn digest_of_files<T>(&self, made: &Made<T>) -> Digest {
        let files = made.inputs.iter().chain(&made.outputs);
        Digest::of_value(&Vec::from_iter(files.map(|it| self.cache.digest(it).ok())))
    }

    pub fn recall<T: DeserializeOwned>(&self, name: &str, key: &impl Serialize) -> Option<Made<T>> {
        let record: Record<T> = self
            .cache
            .read_record(&self.path(&format!("{name}.step")))?;
        let is_fresh = record.key == Digest::of_value(key)
            && record.files == self.digest_of_files(&record.made);
        is_fresh.then_some(record.made)
    }

    pub fn run<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        key: &impl Serialize,
        make: impl FnOnce() -> Result<Made<T>>,
    ) -> Result<Made<T>> {
        if let Some(made) = self.recall(name, key) {
            return Ok(made);
        }
        let (started, made) = (SystemTime::now(), make()?);
        let record = Record {
            key: Digest::of_value(key),
            files: self.digest_of_files(&made),
            made,
        };
        // A file that was saved meanwhile may have been read before that.
        let is_newer = |it: &Utf8PathBuf| Cache::change_time(it).is_ok_and(|it| it > started);
        let mut inputs = record.made.inputs.iter();
        if !inputs.any(|it| !it.starts_with(self.folder) && is_newer(it)) {
            let path = self.path(&format!("{name}.step"));
            (self.cache.write_record(&path, &record)).doing("write", &path)?;
        }
        Ok(record.made)
    }
}

/// What a compiler has printed.
pub struct Printed {
    pub has_succeeded: bool,
    pub output: Vec<u8>,
    pub complaints: String,
}

impl Printed {
    pub fn by(command: &mut Command) -> Result<Self> {
        let output = command.output().map_err(|error| {
            Diagnostic::new(format!(
                "cannot run `{}`: {error}",
                command.get_program().display()
            ))
        })?;
        let complaints = String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned();
        Ok(Self {
            has_succeeded: output.status.success(),
            output: output.stdout,
            complaints: match complaints.is_empty() && !output.status.success() {
                true => format!("it ended with {}", output.status),
                false => complaints,
            },
        })
    }

    /// Fails with all of the complaints unless the compiler has succeeded.
    pub fn or(self, failure: impl std::fmt::Display) -> Result<Self> {
        match self.has_succeeded {
            true => Ok(self),
            false => Err(Diagnostic::new(failure).note(self.complaints).into()),
        }
    }

    /// The complaints of a compiler that has succeeded.
    pub fn warning(&self, subject: impl std::fmt::Display) -> Option<Diagnostic> {
        let warning = Diagnostic::new(format!("{subject} compiles with warnings"));
        (!self.complaints.is_empty()).then(|| warning.note(&self.complaints))
    }
}

/// What the first rule of a makefile that Clang or Cargo has written depends on.
pub fn prerequisites(makefile: &Utf8Path, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let text = fs::read_to_string(makefile).doing("read", makefile)?;
    Ok(Vec::from_iter(
        words(&text)
            .iter()
            .map(|it| files::normalize(&folder.join(it))),
    ))
}

fn words(makefile: &str) -> Vec<String> {
    let joined = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let rule = joined.lines().next().and_then(|it| it.split_once(": "));
    let (mut words, mut rest) = (
        vec![String::new()],
        rule.unwrap_or_default().1.chars().peekable(),
    );
    while let Some(next) = rest.next() {
        let escaped = rest.next_if(|it| matches!((next, it), ('\\', ' ' | '#') | ('$', '$')));
        match (escaped, next) {
            (None, ' ') => words.push(String::new()),
            _ => words
                .last_mut()
                .expect("there is one")
                .push(escaped.unwrap_or(next)),
        }
    }
    words.retain(|it| !it.is_empty());
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_makefile_escapes_spaces_and_signs() {
        let rule = "C:\\out.o: a\\ b.c \\\r\n  C:\\é\\#$$.h\n\nother: x\n";
        assert_eq!(super::words(rule), ["a b.c", "C:\\é#$.h"]);
    }
}
