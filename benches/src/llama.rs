//! Builds llama.cpp as its example does, and tells a worker which model and phase to run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::store;
use crate::workloads::{Source, Workload};

/// The variable that names the folder of models.
pub const MODELS: &str = "LLAMA_MODELS";

/// A target of `guests/llama.mk`.
#[derive(Clone, Copy)]
pub enum Build {
    Module,
    Native,
    /// Without the matrix kernels that ggml has only for native CPUs.
    NativePlain,
}

/// `package` is the folder of the crate that holds the sources.
pub fn build(package: &Path, build: Build) -> Result<PathBuf> {
    let native = if cfg!(target_arch = "aarch64") {
        "arm"
    } else {
        "x86"
    };
    let (target, architecture) = match build {
        Build::Module => ("driver.wasm", "wasm"),
        Build::Native => ("native", native),
        Build::NativePlain => ("native-plain", native),
    };
    let read = |files: &[&str]| -> Result<Vec<_>> {
        let contents = files.iter().map(|file| store::read(&store::source(file)));
        contents.collect()
    };
    // Make does not notice a change of flags, so each set of them has a folder.
    let flags = read(&[
        "guests/llama.mk",
        "../example-llama/guest/Makefile",
        "../example-llama/guest/allow_threads.h",
        "../example-llama/guest/no_cxx_threads.h",
    ])?;
    let sources = read(&[
        "guests/llama.c",
        "guests/driver.h",
        "hosts/worker.c",
        "../example-llama/guest/interface.c",
        "../example-llama/guest/pthreads.c",
        "../example-llama/guest/stubs.cpp",
    ])?;
    let objects = format!("llama/{}", store::digest((package, flags)));
    store::cached(&format!("llama-{target}"), (&objects, sources), |output| {
        let objects = store::folder(&objects)?;
        let mut make = Command::new("make");
        make.current_dir(store::source("guests"))
            .args(["-f", "llama.mk"])
            .arg(format!("-j{}", std::thread::available_parallelism()?))
            .arg(format!("LLAMA={}/llama.cpp", package.display()))
            .arg(format!("OUT={}", objects.display()))
            .arg(format!("ARCH={architecture}"));
        store::run(make.arg(objects.join(target)))?;
        std::fs::copy(objects.join(target), output)?;
        Ok(())
    })
}

/// Sets the variables that `guests/llama.c` reads, if the workload is one of its rows.
pub fn configure(worker: &mut Command, workload: &Workload) -> Result<()> {
    let Source::Llama(row) = workload.source else {
        return Ok(());
    };
    let folder = std::env::var_os(MODELS);
    let folder = folder.with_context(|| format!("set {MODELS} to the folder of GGUF files"))?;
    let model = std::path::absolute(folder)?.join(format!("{}.gguf", row.weights));
    ensure!(
        model.is_file(),
        "{} is missing; docs/llama.md shows how to write it",
        model.display()
    );
    worker
        .env("LLAMA_MODEL", model)
        .env("LLAMA_PHASE", row.phase.name)
        .env("LLAMA_TOKENS", row.phase.tokens.to_string());
    Ok(())
}
