//! Times `cargo wasm-native` beside its peers. docs/performance.md describes the method.

mod chart;
mod clang;
mod costs;
mod imports;
mod instructions;
mod llama;
mod measure;
mod report;
mod speed;
mod store;
mod tool;
mod wasm2c;
mod wasmtime;
mod workloads;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::clang::Clang;
use crate::tool::Tool;
use crate::wasmtime::Wasmtime;
use crate::workloads::{Group, WORKLOADS, Workload};

#[derive(Parser)]
#[command(about)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Subcommand>,
    #[command(flatten)]
    speed: speed::Options,
    /// The executable to measure, instead of a release build of this checkout
    #[arg(long, global = true)]
    tool: Option<PathBuf>,
    /// A clang that can build for wasm32-wasi
    #[arg(long, global = true, default_value = "clang-19")]
    clang: PathBuf,
    /// Build the C modules with this in place of -O3, such as 0 or s
    #[arg(long, global = true, default_value = "3")]
    level: String,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Build the modules into target/bench/modules and print their paths
    Modules {
        rows: Vec<String>,
        /// Also build their wasm2c programs, which is slow, with the WABT under this prefix
        #[arg(long, value_name = "PREFIX")]
        wasm2c: Option<PathBuf>,
    },
    /// Compare the CPU time of compiling modules
    Compile {
        #[arg(required = true)]
        modules: Vec<PathBuf>,
        /// Keep the shortest of this many compilations
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
        rounds: u32,
    },
    /// Compare the sizes of stripped programs
    Size {
        /// Leave out Wasmtime, which is slow to build
        #[arg(long)]
        no_wasmtime: bool,
    },
}

/// The workloads with these names or in these groups, in the table's order. No name means all,
/// but the corpus and llama.cpp only if their folders are named.
fn select(names: &[String]) -> Result<Vec<&'static Workload>> {
    let matches = |workload: &Workload, name: &str| {
        name == workload.name
            || name == workload.group.name()
            || name == "workloads" && Group::WORKLOADS.contains(&workload.group)
    };
    for name in names {
        ensure!(
            WORKLOADS.iter().any(|workload| matches(workload, name)),
            "no row is named `{name}`; choose from the groups workloads, scalar, quantised, half, \
             corpus, simd, llama and features, or from {}",
            Vec::from_iter(WORKLOADS.iter().map(|workload| workload.name)).join(", ")
        );
    }
    let available = |workload: &Workload| match workload.group {
        Group::Corpus | Group::Simd => std::env::var_os("CORPUS").is_some(),
        Group::Llama => std::env::var_os(llama::MODELS).is_some(),
        _ => true,
    };
    let chosen = |workload: &&Workload| {
        names.is_empty() && available(workload) || names.iter().any(|name| matches(workload, name))
    };
    Ok(WORKLOADS.iter().filter(chosen).collect())
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let clang = Clang::new(arguments.clang, arguments.level)?;
    let tool = || Tool::new(arguments.tool.as_deref());
    match arguments.command {
        None => {
            let workloads = select(&arguments.speed.rows)?;
            let table = speed::measure(&arguments.speed, &workloads, &tool()?, &clang)?;
            print!("{}", table.markdown(arguments.speed.digits));
            print!("{}", table.token_rates(arguments.speed.digits));
            if let Some(path) = &arguments.speed.chart {
                store::write(path, chart::svg(&table))?;
            }
        }
        Some(Subcommand::Modules { rows, wasm2c }) => {
            for workload in select(&rows)? {
                let module = clang.module(workload)?;
                println!("{}", module.display());
                if let Some(wabt) = &wasm2c
                    && Group::WORKLOADS.contains(&workload.group)
                {
                    wasm2c::worker(wabt, &clang, workload.name, &module)?;
                }
            }
        }
        Some(Subcommand::Compile { modules, rounds }) => {
            let wasmtime = Wasmtime::with_compiler()?;
            print!(
                "{}",
                costs::compile_times(&tool()?, &wasmtime, &modules, rounds)?
            );
        }
        Some(Subcommand::Size { no_wasmtime }) => {
            let chosen = select(&["zstd-decompress".into(), "call-in".into()])?;
            let modules = [clang.module(chosen[0])?, clang.module(chosen[1])?];
            let [real, tiny] = [0, 1].map(|i| (chosen[i], modules[i].as_path()));
            let wasmtime = (!no_wasmtime).then(Wasmtime::with_compiler).transpose()?;
            print!("{}", costs::sizes(&tool()?, wasmtime.as_ref(), real, tiny)?);
        }
    }
    Ok(())
}
