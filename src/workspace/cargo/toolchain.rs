//! Cargo, rustc and their configuration: which targets to build, and for which CPUs.

use std::env;
use std::fmt::Display;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_config2::Config;

use crate::target::{Cpu, Target};
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::files;

pub struct Toolchain {
    pub config: Config,
    pub offline: bool,
    folder: Utf8PathBuf,
}

/// Why a triple is built for. Once a target is named, the host's code no longer gets its flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Target,
    HostOfCrossBuild,
}

pub fn unreadable_config(error: cargo_config2::Error) -> Diagnostic {
    Diagnostic::new(format!(
        "cannot read Cargo's configuration: {:#}",
        anyhow::Error::new(error)
    ))
}

pub fn parse_target(triple: &str) -> Result<Target> {
    Ok(triple.parse().map_err(Diagnostic::new)?)
}

pub fn parse_targets<'a>(triples: impl IntoIterator<Item = &'a String>) -> Result<Vec<Target>> {
    triples
        .into_iter()
        .map(|triple| parse_target(triple))
        .collect()
}

pub fn parse_cpu(target: &Target, name: &str) -> Result<Cpu> {
    let all = Cpu::all(target.arch());
    let unknown = || {
        Diagnostic::new(format!("`{target}` has no CPU named `{name}`"))
            .suggest(name, all.map(Cpu::name))
    };
    Ok(all
        .into_iter()
        .find(|cpu| cpu.name() == name)
        .ok_or_else(unknown)?)
}

/// What a command prints, or its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let failed = |why: &dyn Display| Diagnostic::new(format!("`{program}` failed: {why}"));
    let output = command.output().map_err(|error| failed(&error))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(failed(&output.status).note(complaint.trim()).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Toolchain {
    /// As Cargo would be configured if it ran in `folder`.
    pub fn load(folder: &Utf8Path, offline: bool) -> Result<Self> {
        let config = Config::load_with_cwd(folder).map_err(unreadable_config)?;
        Ok(Self {
            offline: offline || config.net.offline == Some(true),
            config,
            folder: folder.to_owned(),
        })
    }

    /// The Cargo that started us, going by the `CARGO` variable.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(self.config.cargo());
        cargo.current_dir(&self.folder);
        cargo
    }

    pub fn rustc(&self) -> Command {
        let mut rustc = Command::new(
            self.config
                .build
                .rustc
                .as_deref()
                .unwrap_or("rustc".as_ref()),
        );
        rustc.current_dir(&self.folder);
        rustc
    }

    pub fn target_dir(&self, flag: Option<&Utf8Path>, root: &Utf8Path) -> Utf8PathBuf {
        let configured = self
            .config
            .build
            .target_dir
            .as_deref()
            .and_then(Utf8Path::from_path);
        match flag.or(configured) {
            Some(folder) => files::normalize(&self.folder.join(folder)),
            None => root.join("target"),
        }
    }

    /// The triple that rustc runs on, which need not be the one that this program was built for.
    pub fn host(&self, cache: &Cache) -> Result<String> {
        let identity = ["CARGO", "RUSTC", "RUSTUP_TOOLCHAIN"].map(|name| env::var(name).ok());
        cache.memoize(&("host", identity), || {
            Ok(output(self.rustc().args(["--print", "host-tuple"]))?
                .trim()
                .to_owned())
        })
    }

    /// The triples of the `--target` flags, or else of Cargo's configuration. With none, Cargo
    /// builds for the host.
    pub fn triples(&self, flags: &[String], cache: &Cache) -> Result<Vec<String>> {
        let mut triples = Vec::new();
        for name in self
            .config
            .build_target_for_cli(flags)
            .map_err(unreadable_config)?
        {
            let triple = self.expand(&name, cache)?;
            if !triples.contains(&triple) {
                triples.push(triple);
            }
        }
        Ok(triples)
    }

    /// Gives a bare architecture the host's system.
    pub fn expand(&self, name: &str, cache: &Cache) -> Result<String> {
        let arch = match name {
            "host-tuple" => return self.host(cache),
            "aarch64" | "arm64" => "aarch64",
            "x86_64" | "x86-64" | "amd64" => "x86_64",
            _ => return Ok(name.to_owned()),
        };
        let host = self.host(cache)?;
        let system = host.split_once('-').unwrap_or_default().1;
        Ok(format!("{arch}-{system}"))
    }

    pub fn rustflags(&self, target: &Target) -> Result<Vec<String>> {
        let flags = self
            .config
            .rustflags(target.to_string())
            .map_err(unreadable_config)?;
        Ok(flags.unwrap_or_default().flags)
    }

    /// The variants that a build script will ask for. rustc needs no standard library to say.
    pub fn default_cpus(&self, target: &Target, role: Role, cache: &Cache) -> Result<Vec<Cpu>> {
        let flags = match role {
            Role::Target => self.rustflags(target)?,
            Role::HostOfCrossBuild => Vec::new(),
        };
        let triple = target.to_string();
        let cfg = cache.memoize(&("cfg", &triple, &flags), || {
            output(
                self.rustc()
                    .args(["--print", "cfg", "--target", &triple])
                    .args(&flags),
            )
        })?;
        Ok(target.default_cpus(|feature| cfg.contains(&format!("target_feature=\"{feature}\""))))
    }
}
