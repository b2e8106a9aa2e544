//! The Wasmtime column.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::store;
use crate::workloads::{Host, Workload};

#[derive(Clone, Copy, Hash)]
pub enum Mode {
    Default,
    /// Explicit bounds checks and no signals.
    Explicit,
    Fuel,
    /// Code that the runtime-only build, which has no collector, can load.
    WithoutGc,
}

pub struct Wasmtime {
    pub program: PathBuf,
}

impl Wasmtime {
    pub fn with_compiler() -> Result<Self> {
        Self::build("wasmtime-worker", &[])
    }

    pub fn runtime_only() -> Result<Self> {
        Self::build("wasmtime-runtime-worker", &["--no-default-features"])
    }

    fn build(name: &str, flags: &[&str]) -> Result<Self> {
        let inputs = [
            "Cargo.lock",
            "jobs/src/images.rs",
            "jobs/src/lib.rs",
            "worker/src/lib.rs",
            "guests/component.wit",
            "wasmtime-worker/src/component.rs",
            "wasmtime-worker/src/job.rs",
            "wasmtime-worker/src/suspending.rs",
            "wasmtime-worker/src/wasi.rs",
            "wasmtime-worker/Cargo.toml",
            "wasmtime-worker/src/main.rs",
        ];
        let inputs = inputs.map(|file| store::read(&store::source(file)));
        let key = inputs.into_iter().collect::<Result<Vec<_>>>()?;
        let program = store::cached(name, key, |output| {
            let mut cargo = store::cargo(&store::source(""));
            store::run(
                cargo
                    .args(["build", "--release", "-p", "wasmtime-worker"])
                    .args(flags),
            )?;
            std::fs::copy(store::source("target/release/wasmtime-worker"), output)?;
            Ok(())
        })?;
        Ok(Self { program })
    }

    fn command(&self, mode: Mode) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(match mode {
            Mode::Default => "default",
            Mode::Explicit => "explicit",
            Mode::Fuel => "fuel",
            Mode::WithoutGc => "without-gc",
        });
        command
    }

    pub fn compile_command(&self, mode: Mode, module: &Path, output: &Path) -> Command {
        let mut command = self.command(mode);
        command.arg("compile").args([module, output]);
        command
    }

    pub fn precompile(&self, mode: Mode, name: &str, module: &Path) -> Result<PathBuf> {
        let key = (&self.program, mode, store::read(module)?);
        store::cached(&format!("{name}.cwasm"), key, |output| {
            store::run(&mut self.compile_command(mode, module, output)).map(drop)
        })
    }

    pub fn worker(&self, mode: Mode, workload: &Workload, precompiled: &Path) -> Command {
        let mut command = self.command(mode);
        command.arg(match workload.host {
            Host::Job(_) | Host::Component => workload.name,
            host => host.name(),
        });
        command.arg(precompiled);
        command
    }
}
