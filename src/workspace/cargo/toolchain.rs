//! Cargo, rustc and their configuration: which targets to build, and for which CPUs.

use std::env;
use std::fmt::Display;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_platform::{Cfg, Platform};

use super::config::{self, Config};
use crate::target::{Cpu, Target};
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::files;

pub const ENCODED_SEPARATOR: &str = "\x1f";

pub struct Toolchain {
    pub config: Config,
    pub offline: bool,
    folder: Utf8PathBuf,
    config_flags: Vec<String>,
}

/// Why a triple is built for, which decides the flags that rustc gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Target,
    /// Once a target is named, the host's code no longer gets its flags.
    HostOfCrossBuild,
    /// For a package of ours. `build.rustflags` may be meant for a guest, so it gets none of those.
    Detached,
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

/// The variable that tells Cargo a target's linker.
pub fn linker_variable(target: &Target) -> String {
    config::variable(&["target", &target.to_string(), "linker"])
}

/// The Cargo that started us, going by the `CARGO` variable.
fn cargo_in(folder: &Utf8Path, command: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(folder).arg(command);
    cargo
}

fn cfg_question<'a>(triple: &'a str, flags: &'a [String]) -> impl serde::Serialize {
    ("cfg", triple, flags)
}

impl Toolchain {
    /// As Cargo would be configured if it ran in `folder`, with these values of `--config`.
    pub fn load(folder: &Utf8Path, config_flags: &[String], offline: bool) -> Result<Self> {
        let config = Config::load(folder, config_flags)?;
        Ok(Self {
            offline: offline || config.is_true(&["net", "offline"]),
            config,
            folder: folder.to_owned(),
            config_flags: config_flags.to_vec(),
        })
    }

    pub fn cargo(&self, command: &str) -> Command {
        let mut cargo = cargo_in(&self.folder, command);
        cargo.args(self.config_flags.iter().flat_map(|flag| ["--config", flag]));
        cargo
    }

    /// Cargo for a package of ours that depends on `needed`. The project that we happen to be in
    /// may have vendored only its own dependencies, and then Cargo runs out of its reach.
    pub fn detached_cargo(
        &self,
        command: &str,
        target: &Target,
        needed: &str,
        cache: &Cache,
    ) -> Result<Command> {
        let mut cargo = self.cargo(command);
        let source = self.config.text(&["source", "crates-io", "replace-with"]);
        let vendor = source.and_then(|name| self.config.path(&["source", &name, "directory"]));
        let is_needed =
            |path: &Utf8PathBuf| path.file_name().is_some_and(|it| it.starts_with(needed));
        if vendor.is_some_and(|vendor| !files::children(&vendor).iter().any(is_needed)) {
            let top = self.folder.ancestors().last().unwrap_or(&self.folder);
            cargo = cargo_in(top, command);
        }
        let flags = self.rustflags(target, Role::Detached, cache)?;
        let linker = self.linker(target, cache)?;
        cargo
            .args(self.offline.then_some("--offline"))
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join(ENCODED_SEPARATOR))
            .env("RUSTC", self.rustc().get_program())
            .envs(linker.map(|path| (linker_variable(target), path)));
        Ok(cargo)
    }

    pub fn rustc(&self) -> Command {
        let configured = || self.config.program(&["build", "rustc"]).map(Into::into);
        let program = env::var_os("RUSTC").or_else(configured);
        let mut rustc = Command::new(program.unwrap_or("rustc".into()));
        rustc.current_dir(&self.folder);
        rustc
    }

    /// The target directory, if the flag or a setting names one.
    pub fn chosen_target_dir(&self, flag: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
        let variable = || env::var("CARGO_TARGET_DIR").ok().map(Utf8PathBuf::from);
        match flag.map(Utf8Path::to_owned).or_else(variable) {
            Some(folder) => Some(files::normalize(&self.folder.join(folder))),
            None => self.config.path(&["build", "target-dir"]),
        }
    }

    pub fn target_dir(&self, flag: Option<&Utf8Path>, root: &Utf8Path) -> Utf8PathBuf {
        self.chosen_target_dir(flag)
            .unwrap_or_else(|| root.join("target"))
    }

    /// The triple that rustc runs on, which need not be the one that this program was built for.
    pub fn host(&self, cache: &Cache) -> Result<String> {
        let identity = ["CARGO", "RUSTC", "RUSTUP_TOOLCHAIN"].map(|name| env::var(name).ok());
        cache.memoize(&("host", identity), || {
            // Starting rustc takes as long as compiling a small module, so it answers two questions.
            let answers = output(
                self.rustc()
                    .args(["--print", "host-tuple", "--print", "cfg"]),
            )?;
            let (host, cfg) = answers.split_once('\n').unwrap_or((&answers, ""));
            cache.remember(&cfg_question(host.trim(), &[]), &cfg)?;
            Ok(host.trim().to_owned())
        })
    }

    /// The triples of the `--target` flags, or else of Cargo's configuration. With none, Cargo
    /// builds for the host.
    pub fn triples(&self, flags: &[String], cache: &Cache) -> Result<Vec<String>> {
        let names = match flags {
            [] => self.config.one_or_many(&["build", "target"]),
            _ => flags.to_vec(),
        };
        let mut triples = Vec::new();
        for name in names {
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

    /// From the first of Cargo's sources that has any.
    pub fn rustflags(&self, target: &Target, role: Role, cache: &Cache) -> Result<Vec<String>> {
        if role == Role::HostOfCrossBuild {
            return Ok(Vec::new());
        }
        if let Ok(encoded) = env::var("CARGO_ENCODED_RUSTFLAGS") {
            let flags = encoded.split_terminator(ENCODED_SEPARATOR);
            return Ok(flags.map(str::to_owned).collect());
        }
        if let Ok(words) = env::var("RUSTFLAGS") {
            return Ok(words.split_whitespace().map(str::to_owned).collect());
        }
        let words = |table: &String| self.config.words(&["target", table, "rustflags"]);
        let flags = Vec::from_iter(
            self.tables(target, "rustflags", cache)?
                .iter()
                .flat_map(words),
        );
        Ok(match flags.is_empty() && role == Role::Target {
            true => self.config.words(&["build", "rustflags"]),
            false => flags,
        })
    }

    /// The linker that the configuration names.
    pub fn linker(&self, target: &Target, cache: &Cache) -> Result<Option<Utf8PathBuf>> {
        let program = |table: &String| self.config.program(&["target", table, "linker"]);
        Ok(self
            .tables(target, "linker", cache)?
            .iter()
            .find_map(program))
    }

    /// The tables under `target` to look for `key` in: the triple's, and each `cfg(...)` that holds.
    fn tables(&self, target: &Target, key: &str, cache: &Cache) -> Result<Vec<String>> {
        let triple = target.to_string();
        let mut tables = self.config.keys("target");
        tables.retain(|table| {
            table.starts_with("cfg(") && !self.config.values(&["target", table, key]).is_empty()
        });
        if !tables.is_empty() {
            let cfg = self.cfg(&triple, &[], cache)?;
            let cfg: Vec<Cfg> = cfg.lines().filter_map(|line| line.parse().ok()).collect();
            let holds = |platform: Platform| platform.matches(&triple, &cfg);
            tables.retain(|table| table.parse().is_ok_and(holds));
        }
        tables.insert(0, triple);
        Ok(tables)
    }

    fn cfg(&self, triple: &str, flags: &[String], cache: &Cache) -> Result<String> {
        cache.memoize(&cfg_question(triple, flags), || {
            output(
                self.rustc()
                    .args(["--print", "cfg", "--target", triple])
                    .args(flags),
            )
        })
    }

    /// The variants that a build script will ask for. rustc needs no standard library to say.
    pub fn default_cpus(&self, target: &Target, role: Role, cache: &Cache) -> Result<Vec<Cpu>> {
        let flags = self.rustflags(target, role, cache)?;
        let cfg = self.cfg(&target.to_string(), &flags, cache)?;
        Ok(target.default_cpus(|feature| cfg.contains(&format!("target_feature=\"{feature}\""))))
    }
}
