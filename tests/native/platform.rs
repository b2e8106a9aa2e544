//! The target that the tests run on, and the tools that build and start programs for it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use cargo_wasm_native::target::{Arch, Cpu, Target};

pub struct Platform {
    pub target: Target,
    /// Every variant of the target.
    pub cpus: [Cpu; 2],
    /// The GNU name of an architecture that is not this machine's.
    emulated: Option<&'static str>,
    /// Built on first use, so that listing or filtering tests costs nothing.
    runner: OnceLock<Result<PathBuf, String>>,
}

impl Platform {
    pub fn from_env() -> Result<Self> {
        let host = Target::host()?;
        let target = match env::var("WAST_TARGET") {
            Ok(name) if !name.is_empty() => name.parse().context("in WAST_TARGET")?,
            _ => host.clone(),
        };
        let emulated = match target.arch() {
            _ if target == host => None,
            Arch::X86_64 => Some("x86_64"),
            Arch::Aarch64 => Some("aarch64"),
        };
        ensure!(
            emulated.is_none_or(|arch| target.to_string() == format!("{arch}-unknown-linux-gnu")),
            "WAST_TARGET must be this machine's target or end in `-unknown-linux-gnu`"
        );
        Ok(Self {
            cpus: Cpu::all(target.arch()),
            target,
            emulated,
            runner: OnceLock::new(),
        })
    }

    pub fn is_emulated(&self) -> bool {
        self.emulated.is_some()
    }

    pub fn linker(&self) -> String {
        (self.emulated).map_or("cc".into(), |arch| format!("{arch}-linux-gnu-gcc"))
    }

    /// A command that starts one of the target's programs.
    pub fn command(&self, program: &Path) -> Command {
        let Some(arch) = self.emulated else {
            return Command::new(program);
        };
        let mut qemu = Command::new(format!("qemu-{arch}"));
        qemu.args(["-L", &format!("/usr/{arch}-linux-gnu")]);
        qemu.arg(program);
        qemu
    }

    pub fn runner(&self) -> Result<&Path> {
        let build = || self.build("runner").map_err(|error| format!("{error:#}"));
        let runner = self.runner.get_or_init(build).as_deref();
        runner.map_err(|error| anyhow!("{error}"))
    }

    /// Builds one of the programs in `tests/programs`.
    pub fn build(&self, program: &str) -> Result<PathBuf> {
        Ok(self.build_target("--bin", program)?.join(program))
    }

    /// Builds a shared library of `tests/programs` into `examples`, beside the programs.
    pub fn build_plugin(&self, name: &str) -> Result<()> {
        self.build_target("--example", name).map(drop)
    }

    fn build_target(&self, kind: &str, name: &str) -> Result<PathBuf> {
        let triple = self.target.to_string();
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("programs")
            .join(&triple);
        let mut cargo = match env::var_os("CROSS_RUST").filter(|_| self.is_emulated()) {
            Some(rust) => {
                let mut cargo = Command::new(Path::new(&rust).join("bin/cargo"));
                cargo.env("RUSTC", Path::new(&rust).join("bin/rustc"));
                cargo
            }
            None => Command::new(env!("CARGO")),
        };
        let linker = format!("target.{triple}.linker='{}'", self.linker());
        cargo
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs"))
            .args(["build", "--release", "--locked", "--quiet"])
            .args([kind, name, "--target", &triple, "--config", &linker])
            .args((name == "runner").then_some("--features=metered"))
            .arg("--target-dir")
            .arg(&folder);
        succeed(&mut cargo)?;
        Ok(folder.join(triple).join("release"))
    }
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_owned();
    let output = (command.output()).with_context(|| format!("cannot start {program:?}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program:?} failed: {complaints}");
    Ok(())
}
