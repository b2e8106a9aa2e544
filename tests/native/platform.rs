//! The target that the tests run on, and the tools that build and start programs for it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cargo_wasm_native::target::{Cpu, Target};

use super::cross_tools;

pub struct Platform {
    pub target: Target,
    /// Every variant of the target.
    pub cpus: [Cpu; 2],
    pub means: Means,
    /// Built on first use, so that listing or filtering tests costs nothing.
    runner: OnceLock<Result<PathBuf, String>>,
}

/// How this machine runs the target's programs.
#[derive(Clone, Copy, PartialEq)]
pub enum Means {
    Native,
    /// Natively, but with another C library.
    Musl,
    /// With the GNU name of the architecture.
    Qemu(&'static str),
    Wine,
}

impl Means {
    fn c_compiler(self) -> PathBuf {
        match self {
            Self::Qemu(arch) => format!("{arch}-linux-gnu-gcc").into(),
            _ => "cc".into(),
        }
    }
}

impl Platform {
    pub fn from_env() -> Result<Self> {
        let host = Target::host()?;
        let target = match cross_tools::chosen_target() {
            Some(name) => name.parse().context("in WAST_TARGET")?,
            None => host.clone(),
        };
        let means = match &*target.to_string() {
            _ if target == host => Means::Native,
            "x86_64-unknown-linux-gnu" => Means::Qemu("x86_64"),
            "aarch64-unknown-linux-gnu" => Means::Qemu("aarch64"),
            "x86_64-unknown-linux-musl" => Means::Musl,
            _ if target.is_windows() => Means::Wine,
            _ => bail!("nothing here runs programs for the WAST_TARGET `{target}`"),
        };
        Ok(Self {
            cpus: Cpu::all(target.arch()),
            target,
            means,
            runner: OnceLock::new(),
        })
    }

    /// What links compiled libraries, which need no C library, into a shared one. They need no
    /// other symbol, no relocation in their code and no executable stack.
    pub fn shared_linker(&self) -> Result<Command> {
        const FOR_WINDOWS: &str = "--export-all-symbols --fatal-warnings --whole-archive";
        let (program, flags) = match self.means {
            // Rust brings this one, and Microsoft's cannot export every symbol.
            Means::Native if self.target.is_windows() => {
                let rustc = Command::new("rustc")
                    .args(["--print", "target-libdir"])
                    .output()?;
                let libraries = PathBuf::from(String::from_utf8(rustc.stdout)?.trim_end());
                let flags = format!("-flavor gnu -m i386pep -Xlink=-noentry {FOR_WINDOWS}");
                (libraries.with_file_name("bin").join("rust-lld"), flags)
            }
            Means::Wine => (
                "x86_64-w64-mingw32-ld".into(),
                format!("--entry=0 {FOR_WINDOWS}"),
            ),
            _ if self.target.is_apple() => ("cc".into(), "-Wl,-all_load".into()),
            means => (
                means.c_compiler(),
                "-nostdlib -Wl,-z,defs,-z,text,--fatal-warnings,--whole-archive".into(),
            ),
        };
        let mut linker = Command::new(program);
        linker.args(flags.split(' ')).arg("-shared");
        Ok(linker)
    }

    /// A command that starts one of the target's programs.
    pub fn command(&self, program: &Path) -> Command {
        let mut runner = match self.means {
            Means::Native | Means::Musl => return Command::new(program),
            Means::Qemu(arch) => {
                let mut qemu = Command::new(format!("qemu-{arch}"));
                qemu.args(["-L", &format!("/usr/{arch}-linux-gnu")]);
                qemu
            }
            Means::Wine => Command::new(cross_tools::tool("run-windows")),
        };
        runner.arg(program);
        runner
    }

    pub fn runner(&self) -> Result<&Path> {
        let build = || self.build("runner").map_err(|error| format!("{error:#}"));
        let runner = self.runner.get_or_init(build).as_deref();
        runner.map_err(|error| anyhow!("{error}"))
    }

    /// Builds one of the programs in `tests/programs`.
    pub fn build(&self, program: &str) -> Result<PathBuf> {
        Ok(self
            .build_target("--bin", program)?
            .join(self.target.executable(program)))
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
        let mut cargo = Command::new(cross_tools::own_cargo());
        if self.means != Means::Native && env::var_os("CROSS_RUST").is_some() {
            cargo = Command::new(cross_tools::tool("cargo"));
            cargo.env("RUSTC", cross_tools::tool("rustc"));
        }
        let linker = match self.means {
            Means::Native => None,
            Means::Musl | Means::Wine => Some(cross_tools::tool(&format!("link-{triple}"))),
            Means::Qemu(_) => Some(self.means.c_compiler()),
        };
        cargo.args(linker.map(|it| format!("--config=target.{triple}.linker='{}'", it.display())));
        if self.means == Means::Musl {
            // A static program cannot load the libraries.
            cargo.env("RUSTFLAGS", "-C target-feature=-crt-static");
        }
        cargo
            // The runtime is optimised as it is for users.
            .env_remove("CARGO_PROFILE_RELEASE_LTO")
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs"))
            .args(["build", "--release", "--locked", "--quiet"])
            .args([kind, name, "--target", &triple])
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
