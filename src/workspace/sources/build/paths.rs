//! The files and folders that a declaration's `sources`, `header`, `include` and `crate` stand for.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::Builder;
use crate::spelling::nearest;
use crate::workspace::diagnostic::{Diagnostic, Mistakes, Result, shown};
use crate::workspace::files;

#[derive(Serialize)]
pub struct Paths {
    /// The workspace's.
    pub root: Utf8PathBuf,
    /// The folder of the dependency that holds the sources, or else the manifest's.
    pub base: Utf8PathBuf,
    pub sources: Vec<Utf8PathBuf>,
    pub headers: Vec<Utf8PathBuf>,
    pub include: Vec<Utf8PathBuf>,
    /// The folder of the Rust package.
    pub package: Option<Utf8PathBuf>,
    /// The folders in which patterns have looked.
    pub searched: Vec<Utf8PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
}

impl Language {
    pub fn of_source(path: &Utf8Path) -> Option<Self> {
        match path.extension()? {
            "c" | "s" | "S" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" => Some(Self::Cpp),
            _ => None,
        }
    }
}

impl Paths {
    pub(super) fn find(builder: &Builder) -> Result<Self> {
        let (declaration, mut mistakes) = (builder.declaration, Mistakes::default());
        let recipe = &declaration.recipe;
        let folder_of = |written: &str| match written.starts_with("./") {
            true => declaration.manifest.folder(),
            false => builder.base,
        };
        let mut existing = |key, all: &[String], is_there: fn(&Utf8Path) -> bool| {
            let find = |written: &String| {
                let path = files::normalize(&folder_of(written).join(written));
                if !is_there(&path) {
                    mistakes.push(missing(&path).at(declaration.element_place(key, written)));
                }
                path
            };
            Vec::from_iter(all.iter().map(find))
        };
        let mut this = Self {
            root: builder.packages.workspace.root().to_owned(),
            base: builder.base.to_owned(),
            sources: Vec::new(),
            headers: existing("header", &recipe.headers, Utf8Path::is_file),
            include: existing("include", &recipe.include, Utf8Path::is_dir),
            package: None,
            searched: Vec::new(),
        };
        for written in &recipe.sources {
            let pattern = written.strip_prefix('!').unwrap_or(written);
            let matched = this.matching(folder_of(pattern), pattern);
            let place = declaration.element_place("sources", written);
            let Some(matched) = mistakes.keep(matched.map_err(|it| it.or_at(&place))) else {
                continue;
            };
            this.sources.retain(|it| !matched.contains(it));
            if pattern == written {
                this.sources.extend(matched);
            }
        }
        if let Some(package) = &recipe.package {
            let folder = match package.contains('/') {
                true => Ok(files::normalize(
                    &declaration.manifest.folder().join(package),
                )),
                false => builder.packages.locate(package, &declaration.manifest),
            };
            let place = declaration.value_place("crate");
            this.package = mistakes.keep(folder.map_err(|it| it.or_at(&place)));
        }
        mistakes.or(())?;
        if this.sources.is_empty() && !recipe.sources.is_empty() {
            let none = Diagnostic::new("`sources` leaves no file").help("exclude fewer with `!`");
            return Err(none.at(declaration.value_place("sources")).into());
        }
        Ok(this)
    }

    /// The source files, of which there must be some.
    fn matching(&mut self, folder: &Utf8Path, pattern: &str) -> Result<Vec<Utf8PathBuf>> {
        let is_pattern = |text: &str| text.contains(['*', '?', '[']);
        let plain = files::normalize(&folder.join(pattern));
        let mut found = vec![plain.clone()];
        if is_pattern(pattern) && !plain.exists() {
            let escaped = Utf8PathBuf::from(glob::Pattern::escape(folder.as_str()));
            let matches = glob::glob(escaped.join(pattern).as_str()).map_err(|error| {
                Diagnostic::new(format!("`{pattern}` is not a valid pattern: {}", error.msg))
            })?;
            let matches = matches
                .flatten()
                .filter_map(|it| Utf8PathBuf::try_from(it).ok());
            found = matches.map(|it| files::normalize(&it)).collect();
            // Editors keep their locks and copies in hidden files.
            found.retain(|it| it.is_file() && !it.file_name().unwrap_or_default().starts_with('.'));
            let fixed = Utf8Path::new(pattern)
                .iter()
                .take_while(|it| !is_pattern(it));
            let searched = folder.join(Utf8PathBuf::from_iter(fixed));
            self.searched.push(files::normalize(&searched));
        } else if !plain.is_file() {
            return Err(missing(&plain).into());
        }
        found.retain(|it| Language::of_source(it).is_some());
        if found.is_empty() {
            let message = format!("`{pattern}` names no C or C++ file in `{}`", shown(folder));
            let help = "a source ends in `.c`, `.cc`, `.cpp` or `.cxx`; a header goes in `header`";
            return Err(Diagnostic::new(message).help(help).into());
        }
        Ok(found)
    }

    pub fn has(&self, language: Language) -> bool {
        (self.sources.iter()).any(|it| Language::of_source(it) == Some(language))
    }

    /// C++ if a header's name says so, or if all the sources are.
    pub fn header_language(&self) -> Language {
        let is_cpp = |it: &Utf8PathBuf| matches!(it.extension(), Some("hh" | "hpp" | "hxx"));
        match self.headers.iter().any(is_cpp) || self.has(Language::Cpp) && !self.has(Language::C) {
            true => Language::Cpp,
            false => Language::C,
        }
    }

    /// Whether a file is the user's own, and so worth warning of.
    pub fn is_own(&self, path: &Utf8Path) -> bool {
        path.starts_with(&self.root) || !path.starts_with(&self.base)
    }
}

fn missing(path: &Utf8Path) -> Diagnostic {
    let siblings = files::children(files::parent(path));
    let siblings = siblings.iter().filter_map(|sibling| sibling.file_name());
    let (problem, help) = match nearest(path.file_name().unwrap_or_default(), siblings) {
        _ if path.is_dir() => ("is a folder", "name its files, as in `FOLDER/*.c`".to_owned()),
        _ if path.exists() => ("is not a folder", "name the folder that holds it".to_owned()),
        Some(similar) => ("does not exist", format!("a similar name exists: `{similar}`")),
        None => ("does not exist", "with `package`, only a path that starts with `./` is relative to the manifest; write `/` between folders".to_owned()),
    };
    Diagnostic::new(format!("`{}` {problem}", shown(path))).help(help)
}
