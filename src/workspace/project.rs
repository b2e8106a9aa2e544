//! A workspace's declarations, and the modules behind them.

use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::{Cache, Digest};
use super::cargo::packages::Packages;
use super::cargo::toolchain::Toolchain;
use super::diagnostic::{Diagnostic, Mistakes, Result};
use super::files;
use super::library::{Compiler, Job, Library};
use super::manifest::declaration::{self, Declaration};
use super::manifest::members::Workspace;
use super::manifest::ownership::SYMBOL_PREFIX;
use super::manifest::settings::Settings;
use super::manifest::source::Source;
use super::manifest::{Manifest, editor, names};
use super::opened::Opened;
use super::sources::build::{Builder, Built, Copies};
use super::sources::download::{Download, Downloads, Wanted};
use super::sources::glue_files::GlueFiles;
use super::sources::module_file::ModuleFile;
use super::sources::profile_file;
use crate::target::{Cpu, Target};
use crate::wasm::overrides::{Override, Unfound};
use crate::{bindings, wasm};

const FIRST_VERSION: &str = "0.1.0";

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub toolchain: &'a Toolchain,
    pub compiler: &'a Compiler<'a>,
    pub downloads: &'a Downloads<'a>,
}

impl Context<'_> {
    /// Gives `None` for a module that is not in a download.
    pub fn download(&self, declaration: &Declaration) -> Result<Option<Download>> {
        let get = |wanted: Wanted| {
            let download = self.downloads.get(wanted, &self.compiler.cache);
            download.map_err(|error| error.or_at(&declaration.value_place(wanted.remote.entry().0)))
        };
        Wanted::by(declaration).map(get).transpose()
    }

    pub fn lacks_download(&self, declaration: &Declaration) -> bool {
        let stored = |wanted| self.downloads.stored(wanted, &self.compiler.cache);
        Wanted::by(declaration).is_some_and(|wanted| !matches!(stored(wanted), Ok(Some(_))))
    }
}

pub struct Project {
    pub workspace: Workspace,
    pub declarations: Vec<Declaration>,
    /// Starts the name of every generated package.
    pub prefix: String,
    /// Of the vendored crates.
    pub version: String,
}

/// A declaration whose file is there and fits it.
pub struct Module {
    pub declaration: Declaration,
    pub file: ModuleFile,
    pub glue: Option<GlueFiles>,
    pub built: Option<Built>,
    pub interface: wasm::Interface,
    /// The binding crate's package name.
    pub package: String,
    /// The binding crate's folder.
    pub folder: Utf8PathBuf,
    /// Where its profile is, or would be.
    pub profile: Utf8PathBuf,
    pub warnings: Vec<Diagnostic>,
    /// Changes with the module, its declaration, its glue, its header, its profile and the tool.
    pub state: Digest,
}

impl Project {
    pub fn read(workspace: Workspace) -> Result<Self> {
        let mut mistakes = Mistakes::default();
        let settings = mistakes
            .keep(Settings::read(&workspace))
            .unwrap_or_default();
        let declarations = mistakes
            .keep(declaration::read_all(&workspace, |manifest, name| {
                !manifest.has_published(name)
            }))
            .unwrap_or_default();
        mistakes.or(Self {
            prefix: settings
                .prefix
                .unwrap_or_else(|| editor::prefix(&workspace)),
            version: settings.version.unwrap_or_else(|| FIRST_VERSION.to_owned()),
            workspace,
            declarations,
        })
    }

    /// The package that declares the module of the generated crate in `folder`, and the module's
    /// name, once `cargo vendor` has put the two side by side.
    pub fn beside(folder: &Utf8Path, package: &str) -> Result<Option<(Self, String)>> {
        let siblings = files::children(files::parent(folder));
        for manifest in siblings.iter().filter_map(|it| Manifest::read(it).ok()) {
            if !manifest
                .dependencies()
                .iter()
                .any(|it| it.package() == package)
            {
                continue;
            }
            let prefix = |name: &str| package.strip_suffix(name)?.strip_suffix('-');
            let workspace = Workspace::alone(manifest);
            let is_meant = |manifest: &Manifest, name: &str| {
                let dependencies = manifest.dependencies();
                let mut others = dependencies.iter().filter(|it| it.package() != package);
                prefix(name).is_some() && !others.any(|it| it.name == name)
            };
            if let Some(declaration) = declaration::read_all(&workspace, is_meant)?.pop() {
                let name = declaration.name.clone();
                let project = Self {
                    prefix: prefix(&name).expect("it was chosen by that").to_owned(),
                    version: FIRST_VERSION.to_owned(),
                    declarations: vec![declaration],
                    workspace,
                };
                return Ok(Some((project, name)));
            }
        }
        Ok(None)
    }

    /// The package name of the generated crate `name`.
    pub fn package(&self, name: &str) -> String {
        format!("{}-{name}", self.prefix)
    }

    pub fn declaration(&self, name: &str) -> Option<&Declaration> {
        self.declarations
            .iter()
            .find(|declaration| declaration.name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.declarations
            .iter()
            .map(|declaration| &*declaration.name)
    }

    pub fn not_declared(&self, name: &str) -> Diagnostic {
        Diagnostic::new(format!("no module named `{name}` is declared"))
            .help("`cargo wasm-native list` shows the modules")
            .suggest(name, self.names())
    }

    pub fn packages<'a>(&'a self, context: &Context<'a>) -> Packages<'a> {
        Packages {
            workspace: &self.workspace,
            toolchain: context.toolchain,
            cache: &context.compiler.cache,
        }
    }

    pub fn open(&self, declaration: &Declaration, context: &Context) -> Result<Module> {
        self.open_with(declaration, context, Copies::Used)
    }

    pub fn open_with(
        &self,
        declaration: &Declaration,
        context: &Context,
        copies: Copies,
    ) -> Result<Module> {
        let (opened, built) = self.find(declaration, context, copies)?;
        let Opened {
            mut file,
            glue,
            warning,
        } = opened;
        let cache = &context.compiler.cache;
        let mut declaration = declaration.clone();
        declaration.config.glue = glue.as_ref().map(|it| it.glue.clone());
        let header = built.as_ref().and_then(|it| it.header.clone());
        declaration.config.header = header.clone();
        if !declaration.has("closures") {
            declaration.options.closures = header.iter().any(|it| it.takes_function_pointers());
        }
        if !declaration.has("wit") {
            declaration.wit = declaration.recipe.package.is_some() && file.facts.carries_wit;
        }
        let glue_digest = glue.as_ref().map(|it| &it.digest);
        if declaration.wit {
            let wrapped = file.wrap(cache, &context.compiler.threads);
            wrapped.map_err(|error| error.or_at(&declaration.value_place("wit")))?;
        }
        let for_modules = [
            ("overrides", !declaration.overrides.is_empty()),
            ("glue", declaration.glue.is_some()),
            ("header", header.is_some()),
            ("closures", declaration.options.closures),
        ];
        if let Some((key, _)) =
            (for_modules.iter()).find(|it| it.1 && file.facts.interface.world.is_some())
        {
            let refusal = Diagnostic::new(format!("`{key}` does not apply to a component"));
            return Err(refusal
                .at(declaration.value_place(key))
                .help("remove the key")
                .into());
        }
        if !declaration.overrides.is_empty() {
            let question = (
                "overrides",
                &file.facts.binary,
                declaration.text(),
                glue_digest,
            );
            let overrides = cache.memoize(&question, || find_overrides(&declaration, &file))?;
            file.set_overrides(overrides, cache)?;
        }
        file.options = declaration.options.clone();
        if let Some(listed) = &declaration.options.exports {
            let kept = bindings::kept_exports(&file.facts.interface, listed, &declaration.config);
            file.options.exports = Some(kept.map_err(|errors| declaration.locate(errors))?);
        }
        let mut interface = file.interface(cache)?;
        let recipe =
            bindings::preinitialization(&file.facts.interface, &interface, &declaration.config);
        if let Some(recipe) = recipe.map_err(|errors| declaration.locate(errors))? {
            file.options.preinitialize = Some(recipe);
            interface = file.interface(cache)?;
        }
        let profile = match declaration.source {
            Source::Manifest if !declaration.recipe.makes_module() => {
                profile_file::beside(&file.path)
            }
            // Another package's folder is not ours to write to, and the cache does not last.
            _ => {
                let folder = declaration.manifest.folder();
                profile_file::beside(&folder.join(format!("{}.wasm", declaration.name)))
            }
        };
        let stale = profile_file::load(&profile, &mut file, cache)?;
        let mut warnings = Vec::from_iter(warning.into_iter().chain(stale));
        warnings.extend(built.iter().flat_map(|it| it.warnings.clone()));
        warnings.extend(lacks_lines(&declaration, &file, cache)?);
        Ok(Module {
            state: cache.key(&(
                &file.facts.binary,
                &file.options,
                declaration.text(),
                glue_digest,
                header.as_deref(),
            ))?,
            glue,
            built,
            interface,
            file,
            profile,
            warnings,
            package: self.package(&declaration.name),
            folder: self.workspace.crates_folder().join(&declaration.name),
            declaration,
        })
    }

    fn find(
        &self,
        declaration: &Declaration,
        context: &Context,
        copies: Copies,
    ) -> Result<(Opened, Option<Built>)> {
        let (download, compiler) = (context.download(declaration)?, context.compiler);
        let base = match &declaration.source {
            Source::Package(package) => (self.packages(context))
                .locate(package, &declaration.manifest)
                .map_err(|error| error.or_at(&declaration.value_place("package")))?,
            _ => declaration.manifest.folder().to_owned(),
        };
        let builder = Builder {
            declaration,
            base: &base,
            packages: self.packages(context),
            threads: &compiler.threads,
            observe: &|progress| compiler.observer.observe_guest(&declaration.name, progress),
        };
        let built = (!declaration.recipe.is_empty()).then(|| builder.build(copies));
        let built = built.transpose()?;
        let opened = match (built.as_ref().and_then(|it| it.module.as_ref()), download) {
            (Some(path), _) => Opened::built(declaration, path, compiler),
            (None, Some(download)) => Opened::in_download(declaration, &download, compiler),
            (None, None) => Opened::in_folder(declaration, &base, compiler),
        };
        Ok((opened?, built))
    }
}

/// A warning if `debug` has no lines to pass on.
fn lacks_lines(
    declaration: &Declaration,
    file: &ModuleFile,
    cache: &Cache,
) -> Result<Option<Diagnostic>> {
    let look = || file.with_binary(|binary| Ok(wasm::dwarf::sections(binary).is_empty()));
    let lacks = declaration.options.debug && cache.memoize(&("lines", &file.facts.binary), look)?;
    Ok(lacks.then(|| {
        Diagnostic::new(format!(
            "`{}` has no DWARF, so a debugger shows no lines",
            file.label
        ))
        .at(declaration.value_place("debug"))
        .help("build the module with `-g`, and do not strip it")
    }))
}

fn find_overrides(declaration: &Declaration, file: &ModuleFile) -> Result<Vec<Override>> {
    let alias =
        |name: &str| bindings::export_called(&file.facts.interface, &declaration.config, name);
    let mistake = |it: Unfound| bindings::ConfigError {
        keys: vec!["overrides".to_owned(), it.written],
        message: it.message,
        help: it.help,
    };
    let found = file.with_parsed(|it| Ok(it.find_overrides(&declaration.overrides, alias)))?;
    found.map_err(|errors| declaration.locate(errors.into_iter().map(mistake).collect()))
}

impl Module {
    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// Has its library count what runs, in place of following a profile.
    pub fn instrument(&mut self) {
        self.file.options.instrument = true;
        self.file.options.profile = None;
    }

    /// The library's name on the linker's command line.
    pub fn link_name(&self) -> String {
        format!("{SYMBOL_PREFIX}{}", names::crate_name(&self.package))
    }

    pub fn job<'a>(&'a self, target: &'a Target, default_cpus: &[Cpu]) -> Job<'a> {
        Job {
            name: self.name(),
            package: &self.package,
            module: &self.file,
            target,
            cpus: self.declaration.cpus(target, default_cpus),
        }
    }

    pub fn library(
        &self,
        compiler: &Compiler,
        target: &Target,
        default_cpus: &[Cpu],
    ) -> Result<Library> {
        let library = compiler.library(&self.job(target, default_cpus));
        library.map_err(|error| {
            error.or_at(&self.declaration.value_place(self.declaration.module_key()))
        })
    }

    /// A file that follows `state`. Through it plain Cargo learns what any of our commands has
    /// seen: a new profile, or a module replaced by an older file, as unpacking an archive leaves it.
    pub fn witness(&self, cache: &Cache, dated: Option<SystemTime>) -> Result<Utf8PathBuf> {
        cache.witness(&self.package, &self.state, dated)
    }
}
