//! What every command starts from: [`Environment`] anywhere, and [`Session`] in a workspace.

use std::cell::LazyCell;

use camino::{Utf8Path, Utf8PathBuf};

use super::args::{Flags, Jobs};
use super::progress;
use super::shell::Shell;
use crate::target::Target;
use crate::workspace::cache::{self, Access, Cache};
use crate::workspace::cargo::lockfile::Lockfile;
use crate::workspace::cargo::toolchain::{self, Toolchain};
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::files;
use crate::workspace::library::Compiler;
use crate::workspace::manifest::members::{self, Workspace};
use crate::workspace::manifest::ownership::GeneratedCrate;
use crate::workspace::manifest::{MANIFEST, Manifest};
use crate::workspace::project::{Context, Project};
use crate::workspace::sources::download::{Downloads, Network};
use crate::workspace::threads::Threads;

pub struct Environment<'a> {
    pub flags: &'a Flags,
    pub shell: &'a Shell,
    pub toolchain: Toolchain,
    pub current_folder: Utf8PathBuf,
    jobserver: Option<jobserver::Client>,
}

pub struct Session<'a> {
    pub environment: &'a Environment<'a>,
    /// The folder of the manifest that Cargo starts from.
    pub start: Utf8PathBuf,
    /// Whether Cargo, which knows only the real folder, has to be told `start`.
    pub is_through_link: bool,
    pub root: Utf8PathBuf,
    pub compiler: Compiler<'a>,
    pub downloads: Downloads<'a>,
}

impl<'a> Environment<'a> {
    pub fn load(
        flags: &'a Flags,
        jobserver: Option<jobserver::Client>,
        shell: &'a mut Shell,
    ) -> Result<Self> {
        let current_folder = std::env::current_dir()
            .and_then(|folder| Utf8PathBuf::try_from(folder).map_err(|error| error.into_io_error()))
            .map_err(|error| Diagnostic::new(format!("cannot use the current folder: {error}")))?;
        let current_folder = files::normalize(&current_folder);
        let toolchain = Toolchain::load(&current_folder, &flags.config, flags.is_offline())?;
        shell.configure(flags, &toolchain.config);
        Ok(Self {
            flags,
            shell,
            toolchain,
            current_folder,
            jobserver,
        })
    }

    pub fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        files::normalize(&self.current_folder.join(path))
    }

    /// A compiler that keeps its cache in `folder`, shows its progress and obeys `-j`.
    pub fn compiler(&self, folder: Utf8PathBuf, access: Access) -> Compiler<'a> {
        let jobs = match self.flags.jobs {
            Some(Jobs::Count(jobs)) => Some(jobs),
            Some(Jobs::Default) => None,
            None => {
                (self.toolchain.config.text(&["build", "jobs"])).and_then(|jobs| jobs.parse().ok())
            }
        };
        Compiler {
            cache: Cache::new(folder, access),
            threads: Threads::new(jobs, self.jobserver.clone()),
            observer: Box::new(progress::Display::new(self.shell)),
        }
    }

    pub fn downloads(&'a self) -> Downloads<'a> {
        Downloads {
            network: match self.toolchain.offline {
                true => Network::Offline,
                false => Network::Allowed,
            },
            config: &self.toolchain.config,
            watcher: Box::new(progress::Display::new(self.shell)),
        }
    }

    /// The targets of `--target` or of Cargo's configuration, or else the host. A project that is
    /// configured for WebAssembly makes modules, and those are compiled for the host.
    pub fn targets(&self, cache: &Cache) -> Result<Vec<Target>> {
        let mut triples = self.toolchain.triples(&self.flags.target, cache)?;
        triples.retain(|triple| !(self.flags.target.is_empty() && triple.starts_with("wasm")));
        if triples.is_empty() {
            triples.push(self.toolchain.host(cache)?);
        }
        toolchain::parse_targets(&triples)
    }

    pub fn one_target(&self, cache: &Cache, command: &str) -> Result<Target> {
        let Ok([target]) = <[_; 1]>::try_from(self.targets(cache)?) else {
            return Err(
                Diagnostic::new(format!("`{command}` takes one target at a time"))
                    .help("pass a single `--target`")
                    .into(),
            );
        };
        Ok(target)
    }

    pub fn session(&'a self, access: Access) -> Result<Session<'a>> {
        let start = match &self.flags.manifest_path {
            Some(path) if !path.ends_with(MANIFEST) || !path.is_file() => {
                return Err(Diagnostic::new(format!("`{path}` is not a manifest"))
                    .help("give `--manifest-path` the path of an existing `Cargo.toml`")
                    .into());
            }
            Some(path) => files::parent(&self.absolute(path)).to_owned(),
            None => members::enclosing_package(&self.current_folder)?,
        };
        let link = members::through_link(&start).filter(|_| self.flags.manifest_path.is_none());
        let start = link.clone().unwrap_or(start);
        let root = members::find_root(&start)?;
        let target_dir = self
            .toolchain
            .target_dir(self.flags.target_dir.as_deref(), &root);
        Ok(Session {
            environment: self,
            compiler: self.compiler(target_dir.join(cache::FOLDER), access),
            downloads: self.downloads(),
            start,
            is_through_link: link.is_some(),
            root,
        })
    }
}

impl Session<'_> {
    pub fn context(&self) -> Context<'_> {
        Context {
            toolchain: &self.environment.toolchain,
            compiler: &self.compiler,
            downloads: &self.downloads,
        }
    }

    pub fn cache(&self) -> &Cache {
        &self.compiler.cache
    }

    pub fn workspace(&self) -> Result<Workspace> {
        let mut workspace = Workspace::load(&self.root)?;
        let lockfile = LazyCell::new(|| Lockfile::read(&self.root));
        // A user's own configuration may override packages that this workspace has never used.
        for folder in self.environment.toolchain.config.overriding_folders() {
            if let Ok(manifest) = Manifest::read(&folder)
                && manifest
                    .package_name()
                    .is_some_and(|name| lockfile.has(name))
            {
                workspace.link(&folder)?;
            }
        }
        if workspace.manifest(&self.start).is_none() && GeneratedCrate::at(&self.start).is_none() {
            return Err(Diagnostic::new(
                "this package lies inside a workspace without being a member of it",
            )
            .at(workspace
                .root_manifest()
                .key_place(&["workspace", "members"]))
            .help("add it to `members` or `exclude`, or give it a `[workspace]` table of its own")
            .into());
        }
        Ok(workspace)
    }

    /// The workspace's declarations, for a command that changes no file.
    pub fn project(&self) -> Result<Project> {
        Project::read(self.workspace()?)
    }
}
