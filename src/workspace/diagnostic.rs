//! What went wrong, where the user wrote it, and what to do next.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::system;
use crate::spelling::nearest;

pub type Result<T> = std::result::Result<T, Error>;

/// How to get the tool, or a later release of it.
pub const INSTALL: &str =
    "run `cargo install --path . --locked` in an up-to-date clone of cargo-wasm-native";

/// Every mistake that one run has found.
#[derive(Debug)]
pub struct Error(pub Vec<Diagnostic>);

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub message: String,
    pub place: Option<Place>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// A range of bytes in a manifest.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: Utf8PathBuf,
    pub text: Arc<str>,
    pub span: Range<usize>,
}

impl Place {
    /// The line on which the range starts, counted from 1.
    pub fn line(&self) -> usize {
        self.text[..self.span.start].matches('\n').count() + 1
    }
}

impl Diagnostic {
    /// For a file of a vendored crate.
    pub fn later_format(path: &Utf8Path) -> Self {
        let name = shown(path);
        Self::new(format!("`{name}` has a format that this version does not know")).help(format!(
            "for a later release, {INSTALL}; or run `cargo wasm-native vendor --target TARGET` again"
        ))
    }

    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            place: None,
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    pub fn note(mut self, note: impl Display) -> Self {
        self.notes.push(note.to_string());
        self
    }

    pub fn help(mut self, help: impl Display) -> Self {
        self.help = Some(help.to_string());
        self
    }

    /// Takes over what a failed program has printed.
    pub fn because(mut self, error: Error) -> Self {
        self.notes
            .extend(error.0.into_iter().flat_map(|cause| cause.notes));
        self
    }

    /// Offers the choice nearest to a mistyped word, or else all of them.
    pub fn suggest<'a>(self, typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 48;
        let choices: Vec<_> = choices.into_iter().collect();
        if let Some(nearest) = nearest(typed, choices.iter().copied()) {
            return self.help(format!("did you mean `{nearest}`?"));
        }
        let listed = choices.iter().take(MOST_LISTED);
        let listed: Vec<_> = listed.map(|choice| format!("`{choice}`")).collect();
        match choices.len() {
            0 => self,
            1..=MOST_LISTED => self.help(format!("the choices are {}", listed.join(", "))),
            _ => self.help(format!("the choices include {}", listed.join(", "))),
        }
    }

    /// A failure to `verb` a file.
    pub fn io(verb: &str, path: &Utf8Path, error: &io::Error) -> Self {
        let failure = Self::new(format!("cannot {verb} `{}`: {error}", shown(path)));
        match error.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => failure.help("make room on the disk and try again"),
            _ if system::is_held(error) => {
                failure.help("close the program that has it open, or check its permissions")
            }
            _ => failure,
        }
    }
}

/// A path as messages give it: relative when it lies under the current folder, and with `/`, as
/// in a manifest.
pub fn shown(path: &Utf8Path) -> Utf8PathBuf {
    let relative = std::env::current_dir().map(|current| path.strip_prefix(current));
    system::with_slashes(match relative {
        Ok(Ok(relative)) if relative != "" => relative.to_owned(),
        _ => path.to_owned(),
    })
}

impl Error {
    /// Points the diagnostics that have no place yet at `place`.
    pub fn or_at(mut self, place: &Place) -> Self {
        for diagnostic in &mut self.0 {
            diagnostic.place.get_or_insert_with(|| place.clone());
        }
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

/// Gathers mistakes, so that one run reports them all.
#[derive(Default)]
pub struct Mistakes(Vec<Diagnostic>);

impl Mistakes {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// The value, or `None` once the error is noted.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.extend(error.0)).ok()
    }

    pub fn or<T>(self, value: T) -> Result<T> {
        if self.0.is_empty() {
            Ok(value)
        } else {
            Err(Error(self.0))
        }
    }
}

pub trait IoContext<T> {
    /// Says what was being done to which file.
    fn doing(self, verb: &str, path: &Utf8Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, verb: &str, path: &Utf8Path) -> Result<T> {
        self.map_err(|error| Diagnostic::io(verb, path, &error).into())
    }
}
