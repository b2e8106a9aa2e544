//! Builds the workloads' C sources, as modules and as native workers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::llama::{self, Build};
use crate::workloads::{Program, Source, Workload};
use crate::{imports, store};

#[derive(Clone, Copy, PartialEq)]
enum Machine {
    Native,
    Wasm32,
    Wasm64,
}

impl Machine {
    fn compile_flags(self) -> &'static str {
        match self {
            Self::Native => "-march=native -ffunction-sections -fdata-sections",
            Self::Wasm32 => "--target=wasm32-wasi -mbulk-memory -mnontrapping-fptoint",
            Self::Wasm64 => "--target=wasm64-unknown-unknown -mbulk-memory -mnontrapping-fptoint",
        }
    }

    /// Without `-O`, which would make clang run any `wasm-opt` that it finds.
    fn link_flags(self) -> &'static str {
        match self {
            Self::Native => "-Wl,--gc-sections -lm",
            Self::Wasm32 => {
                "--target=wasm32-wasi -mexec-model=reactor -Wl,--strip-debug,-z,stack-size=262144"
            }
            Self::Wasm64 => "--target=wasm64-unknown-unknown -nostdlib -Wl,--no-entry",
        }
    }
}

fn published(name: &str) -> Result<PathBuf> {
    let corpus = std::env::var("CORPUS");
    let corpus = corpus.context("set CORPUS to the folder that tests/corpus/fetch filled")?;
    Ok(Path::new(&corpus).join(format!("{name}.wasm")))
}

pub struct Clang {
    program: PathBuf,
    /// What follows `-O`.
    level: String,
    /// The folder of each package that Cargo fetched for this workspace.
    packages: BTreeMap<String, PathBuf>,
}

impl Clang {
    pub fn new(program: PathBuf, level: String) -> Result<Self> {
        let lock = store::read(&store::source("Cargo.lock"))?;
        let metadata = store::cached("metadata.json", lock, |output| {
            let mut cargo = store::cargo(&store::source(""));
            store::write(
                output,
                store::run(cargo.args(["metadata", "--format-version=1"]))?,
            )
        })?;
        let metadata: serde_json::Value = serde_json::from_slice(&store::read(&metadata)?)?;
        let packages = metadata["packages"].as_array().into_iter().flatten();
        let packages = packages.filter_map(|package| {
            let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
            Some((package["name"].as_str()?.to_owned(), folder.to_owned()))
        });
        Ok(Self {
            program,
            level,
            packages: packages.collect(),
        })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.program)
    }

    fn package(&self, name: &str) -> Result<&PathBuf> {
        let package = self.packages.get(name);
        package.with_context(|| format!("no package {name}"))
    }

    pub fn llama(&self, build: Build) -> Result<PathBuf> {
        llama::build(self.package("llama-cpp-sys-2")?, build)
    }

    /// The workload's module. A copy under its plain name stays in `target/bench/modules`.
    pub fn module(&self, workload: &Workload) -> Result<PathBuf> {
        let program = match workload.source {
            Source::Wat(file) => return Ok(store::source("guests").join(file)),
            Source::Corpus => return published(workload.name),
            Source::Hosted { module, host } => {
                return imports::define(module, &published(module)?, host);
            }
            Source::Llama(_) => return self.llama(Build::Module),
            Source::C(program) => program,
        };
        let machine = match program.memory64 {
            true => Machine::Wasm64,
            false => Machine::Wasm32,
        };
        let name = format!("{}.wasm", workload.name);
        let module = self.link(&name, &program, machine)?;
        store::write(&store::folder("modules")?.join(name), store::read(&module)?)?;
        Ok(module)
    }

    pub fn native_worker(&self, name: &str, program: &Program) -> Result<PathBuf> {
        self.link(&format!("{name}-native"), program, Machine::Native)
    }

    fn link(&self, name: &str, program: &Program, machine: Machine) -> Result<PathBuf> {
        let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_owned));
        let mut flags = words(&format!(
            "-O{} -DNDEBUG -ffp-contract=off -w -I.",
            self.level
        ));
        flags.extend(words(machine.compile_flags()));
        let mut objects = Vec::new();
        match machine {
            Machine::Native => objects.push(self.compile("../hosts/worker.c", &flags, &[])?),
            Machine::Wasm32 => objects.push(self.compile("no_wasi.c", &flags, &[])?),
            Machine::Wasm64 => {}
        }
        if let Some(library) = program.library {
            let package = self.package(library.package)?;
            let root = format!("{}/{}", package.display(), library.root);
            flags.extend(words(library.flags));
            flags.extend(
                words(library.includes)
                    .iter()
                    .map(|path| format!("-I{root}/{path}")),
            );
            let architecture = match machine {
                Machine::Native if cfg!(target_arch = "aarch64") => "arm",
                Machine::Native => "x86",
                _ => "wasm",
            };
            if machine != Machine::Native {
                flags.extend(words(library.wasm_flags));
            }
            for source in words(&library.sources.replace("ARCH", architecture)) {
                objects.push(self.compile(
                    &format!("{root}/{source}"),
                    &flags,
                    &["lua_config.h"],
                )?);
            }
        }
        flags.extend(
            words(program.defines)
                .iter()
                .map(|define| format!("-D{define}")),
        );
        objects.push(self.compile(program.driver, &flags, &["driver.h", "script.lua"])?);
        store::cached(name, (&objects, machine.link_flags()), |output| {
            let mut clang = self.command();
            clang.args(&objects).args(words(machine.link_flags()));
            store::run(clang.arg("-o").arg(output)).map(drop)
        })
    }

    /// Paths start from `guests/`. `includes` are the files of ours that `source` may read.
    fn compile(&self, source: &str, flags: &[String], includes: &[&str]) -> Result<PathBuf> {
        let guests = store::source("guests");
        let inputs = includes.iter().chain([&source]);
        let inputs = inputs.map(|file| store::read(&guests.join(file)));
        let key = (&self.program, flags, inputs.collect::<Result<Vec<_>>>()?);
        let name = source.rsplit('/').next().unwrap_or(source);
        store::cached(&format!("{name}.o"), key, |output| {
            let mut clang = self.command();
            clang.current_dir(&guests).args(flags).args(["-c", source]);
            store::run(clang.arg("-o").arg(output)).map(drop)
        })
    }
}
