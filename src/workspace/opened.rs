//! A module's file together with its glue, from a folder or from a download.

use camino::Utf8Path;

use super::diagnostic::{Diagnostic, Error, Result};
use super::files;
use super::library::Compiler;
use super::manifest::declaration::Declaration;
use super::sources::download::{Download, Kind};
use super::sources::glue_files::GlueFiles;
use super::sources::glue_search::{self, Search};
use super::sources::module_file::ModuleFile;
use super::sources::{module_search, profile_file};

pub struct Opened {
    pub file: ModuleFile,
    pub glue: Option<GlueFiles>,
    pub warning: Option<Diagnostic>,
}

impl Opened {
    /// The files that `declaration` names under `base`.
    pub fn in_folder(
        declaration: &Declaration,
        base: &Utf8Path,
        compiler: &Compiler,
    ) -> Result<Self> {
        let path = declaration
            .path
            .as_ref()
            .expect("only a download does without");
        let file = compiler.open(&files::normalize(&base.join(path)));
        let file = file.map_err(at(declaration, "path"))?;
        check_sha256(declaration, &file)?;
        Self::with_declared_glue(declaration, base, file, compiler)
    }

    /// What has been built of its `sources` or its `crate`.
    pub fn built(declaration: &Declaration, path: &Utf8Path, compiler: &Compiler) -> Result<Self> {
        let label = declaration.recipe.label();
        let file = ModuleFile::open(&compiler.cache, &compiler.threads, path, label);
        Ok(Self {
            file: file.map_err(at(declaration, declaration.module_key()))?,
            glue: None,
            warning: None,
        })
    }

    /// The files that `declaration` names in `download`, or else those that are found there.
    pub fn in_download(
        declaration: &Declaration,
        download: &Download,
        compiler: &Compiler,
    ) -> Result<Self> {
        let at_module = at(declaration, declaration.module_key());
        let file = open_module(download, declaration.path.as_deref(), compiler);
        let file = file.map_err(at_module)?;
        if declaration.sha256.as_deref() != Some(download.sha256()) {
            check_sha256(declaration, &file)?;
        }
        let base = match (download.kind(), &declaration.glue) {
            (Kind::Package, None) => return Self::with_found_glue(download, file, compiler),
            (Kind::Package, Some(_)) => &download.folder,
            (Kind::Module, _) => declaration.manifest.folder(),
        };
        Self::with_declared_glue(declaration, base, file, compiler)
    }

    /// For a file that is not declared, with the profile beside it.
    pub fn file(path: &Utf8Path, compiler: &Compiler) -> Result<Self> {
        let mut file = compiler.open(path)?;
        let warning = profile_file::load(&profile_file::beside(path), &mut file, &compiler.cache)?;
        Ok(Self {
            file,
            glue: None,
            warning,
        })
    }

    /// For a download that is not declared.
    pub fn found(
        download: &Download,
        path: Option<&Utf8Path>,
        compiler: &Compiler,
    ) -> Result<Self> {
        Self::with_found_glue(download, open_module(download, path, compiler)?, compiler)
    }

    fn with_declared_glue(
        declaration: &Declaration,
        base: &Utf8Path,
        file: ModuleFile,
        compiler: &Compiler,
    ) -> Result<Self> {
        let open =
            |path| GlueFiles::open(&compiler.cache, &files::normalize(&base.join(path)), &file);
        let glue = declaration.glue.as_ref().map(open).transpose();
        Ok(Self {
            glue: glue.map_err(at(declaration, "glue"))?,
            file,
            warning: None,
        })
    }

    fn with_found_glue(download: &Download, file: ModuleFile, compiler: &Compiler) -> Result<Self> {
        let (glue, warning) = match glue_search::find(download, &file, &compiler.cache)? {
            Search::Found(glue) => (Some(glue), None),
            Search::Unusable(why) => (None, Some(why)),
            Search::Nothing => (None, None),
        };
        Ok(Self {
            file,
            glue,
            warning,
        })
    }
}

fn at(declaration: &Declaration, key: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.or_at(&declaration.value_place(key))
}

fn open_module(
    download: &Download,
    named: Option<&Utf8Path>,
    compiler: &Compiler,
) -> Result<ModuleFile> {
    let path = module_search::find(download, named, &compiler.cache)?;
    let label = match download.kind() {
        Kind::Module => download.remote.to_string(),
        Kind::Package => download.remote.with_path(path.as_str()),
    };
    let path = download.folder.join(path);
    ModuleFile::open(&compiler.cache, &compiler.threads, &path, label)
}

fn check_sha256(declaration: &Declaration, file: &ModuleFile) -> Result<()> {
    let hash = &file.facts.sha256;
    if declaration.sha256.as_ref().is_none_or(|pin| pin == hash) {
        return Ok(());
    }
    Err(
        Diagnostic::new(format!("`{}` does not match its `sha256`", file.label))
            .at(declaration.value_place("sha256"))
            .note(format!("the file's hash is {hash}"))
            .help("restore the file, or put its hash here if you meant to change it")
            .into(),
    )
}
