//! Our columns: workspaces that declare the modules, built by `cargo wasm-native` as a user's are.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workloads::{Host, Imports, Workload};
use crate::{llama, store};

/// Builds only the variant that a recent CPU runs.
pub const ONE_VARIANT: &str = if cfg!(target_arch = "aarch64") {
    r#"cpu = ["armv8-a+dotprod+lse"]"#
} else {
    r#"cpu = ["x86-64-v3"]"#
};

/// A module, and the program that is to call it.
pub struct Member<'a> {
    pub name: &'a str,
    pub module: &'a Path,
    pub host: Host,
}

impl<'a> Member<'a> {
    pub fn new(workload: &Workload, module: &'a Path) -> Self {
        Self {
            name: workload.program(),
            module,
            host: workload.host,
        }
    }
}

pub struct Tool {
    program: PathBuf,
    folder: PathBuf,
    /// Two runs with one tool would rewrite each other's workspaces.
    _lock: File,
}

impl Tool {
    /// The given executable, or a release build of this checkout.
    pub fn new(program: Option<&Path>) -> Result<Self> {
        let program = match program {
            Some(program) => program.to_owned(),
            None => {
                eprintln!("    Building cargo-wasm-native");
                store::run(store::cargo(&store::source("..")).args(["build", "--release"]))?;
                store::source("../target/release/cargo-wasm-native")
            }
        };
        let found = program.canonicalize();
        let program = found.with_context(|| format!("cannot find {}", program.display()))?;
        let folder = store::folder(&format!("workspaces/{}", store::digest(&program)))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        Ok(Self {
            program,
            folder,
            _lock: lock,
        })
    }

    /// Writes the workspace `name`, with `keys` in each member's declaration.
    pub fn workspace(
        &self,
        name: &str,
        keys: &[&str],
        members: &[Member],
    ) -> Result<Workspace<'_>> {
        let root = self.folder.join(name);
        let worker = store::source("worker");
        let has_jobs = members
            .iter()
            .any(|member| matches!(member.host, Host::Job(_)));
        let mut manifest = format!(
            "[package]\nname = \"workers\"\nedition = \"2024\"\nautobins = false\n\n\
             [workspace]\n\n[dependencies]\nbench-worker = {{ path = {worker:?} }}\n"
        );
        if has_jobs {
            manifest += &format!("bench-jobs = {{ path = {:?} }}\n", store::source("jobs"));
        }
        for Member { name, module, host } in members {
            let extension = module.extension().unwrap_or_default().display();
            let path = format!("wasm/{name}.{extension}");
            store::write(&root.join(&path), store::read(module)?)?;
            let source = store::source(&format!("hosts/{}.rs", host.name()));
            let (source, name_in_rust) = (std::fs::read_to_string(source)?, name.replace('-', "_"));
            let program = format!(
                "use {name_in_rust} as guest;\n{}\n{source}",
                preamble(*host)
            );
            store::write(&root.join(format!("src/{name}.rs")), program)?;
            manifest += &format!(
                "\n[[bin]]\nname = \"{name}-worker\"\npath = \"src/{name}.rs\"\n\n\
                 [package.metadata.wasm-native.dependencies.{name}]\npath = {path:?}\n{}\n",
                keys.join("\n")
            );
            manifest += host.keys();
        }
        store::write(&root.join("Cargo.toml"), manifest)?;
        Ok(Workspace { tool: self, root })
    }
}

/// The type and the constructor that `hosts/job.rs` uses, which depend on the module's imports.
fn preamble(host: Host) -> String {
    let (parameter, argument) = match host {
        Host::Job(Imports::None) => ("", ""),
        Host::Job(Imports::Unused) => ("<()>", "()"),
        Host::Job(Imports::Wasi) => ("<guest::Wasi>", "guest::Wasi::default()"),
        _ => return String::new(),
    };
    format!(
        "type Instance = guest::Instance{parameter};\n\
         fn instantiate() -> Result<Instance, guest::Error> {{ Instance::new({argument}) }}\n"
    )
}

pub struct Workspace<'a> {
    tool: &'a Tool,
    root: PathBuf,
}

impl Workspace<'_> {
    /// `cargo wasm-native`, in this workspace.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.tool.program);
        command
            .arg("wasm-native")
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", self.root.join("target"));
        command
    }

    pub fn build(&self) -> Result<()> {
        eprintln!("    Building {}", self.root.display());
        store::run(self.command().args(["build", "--release"])).map(drop)
    }

    /// Saves a profile of one run of a workload on the input of `seed`.
    pub fn train(&self, workload: &Workload, seed: u32) -> Result<()> {
        eprintln!("    Training {}", workload.name);
        let (name, mut command) = (workload.program(), self.command());
        llama::configure(&mut command, workload)?;
        command.args(["profile", "--", "run", "--release", "--bin"]);
        store::run(command.args([&format!("{name}-worker"), "--", &seed.to_string()])).map(drop)
    }

    pub fn worker(&self, name: &str) -> PathBuf {
        self.root.join(format!("target/release/{name}-worker"))
    }
}
