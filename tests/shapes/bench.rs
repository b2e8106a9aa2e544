//! Prints the CPU time and memory that compiling each shape takes for one variant, at its usual
//! size and at ten times that: `cargo bench --bench shapes [-- SHAPE...]`.
//!
//! Each compilation is a process of its own, and each library's value is checked.

mod execute;
mod generate;
#[path = "../native/mod.rs"]
mod native;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_wasm_native::compiler::driver::{self, Request};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm;

use generate::{SHAPES, Shape};
use native::Platform;

const COMPILE: &str = "--compile";

#[derive(serde::Serialize, serde::Deserialize)]
struct Cost {
    seconds: f64,
    megabytes: f64,
    refusal: Option<String>,
}

fn main() -> Result<()> {
    let platform = Platform::from_env()?;
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    if let [flag, file] = &arguments[..]
        && flag == COMPILE
    {
        println!(
            "{}",
            serde_json::to_string(&compile_file(&platform, file.as_ref())?)?
        );
        return Ok(());
    }
    println!(
        "| shape | usual size | seconds | MB | at ten times the size |\n| --- | --- | --- | --- | --- |"
    );
    let is_chosen =
        |shape: &&Shape| arguments.is_empty() || arguments.iter().any(|it| it == shape.name);
    for shape in SHAPES.iter().filter(is_chosen) {
        let (usual, large) = (
            measure(&platform, shape, 1)?,
            measure(&platform, shape, 10)?,
        );
        let [time, memory] = [
            large.seconds / usual.seconds,
            large.megabytes / usual.megabytes,
        ];
        let growth = match large.refusal {
            Some(refusal) => format!("refused in {:.2} s: {refusal}", large.seconds),
            None => format!("{time:.1} times the time, {memory:.1} times the memory"),
        };
        let seconds = usual.refusal.unwrap_or(format!("{:.2}", usual.seconds));
        println!(
            "| {} | {} | {seconds} | {:.0} | {growth} |",
            shape.name, shape.usual, usual.megabytes
        );
    }
    Ok(())
}

fn measure(platform: &Platform, shape: &Shape, scale: u32) -> Result<Cost> {
    let (value, text) = shape.module(scale * shape.usual);
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("shape.wasm");
    fs::write(&file, wasm::to_binary(text.as_bytes())?)?;
    let output = Command::new(env::current_exe()?)
        .arg(COMPILE)
        .arg(&file)
        .output()?;
    let cost: Cost = serde_json::from_slice(&output.stdout).with_context(|| {
        format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
    })?;
    if cost.refusal.is_none() {
        execute::expect_value(platform, &fs::read(file.with_extension("a"))?, value)?;
    }
    Ok(cost)
}

fn compile_file(platform: &Platform, file: &Path) -> Result<Cost> {
    let binary = fs::read(file)?;
    let compiled = native::on_compiler_threads(|| {
        let request = Request {
            module: &wasm::Module::parse(&binary)?,
            options: &Options::default(),
            target: &platform.target,
            cpus: &platform.cpus[..1],
            symbol: execute::SYMBOL,
        };
        driver::compile(&request, &|_| {})
    });
    let mut cost = cost_so_far()?;
    match compiled {
        Ok(library) => fs::write(file.with_extension("a"), library.archive)?,
        Err(driver::Error::Module(error @ wasm::Error::PastLimit { .. })) => {
            cost.refusal = Some(error.to_string())
        }
        Err(error) => return Err(error.into()),
    }
    Ok(cost)
}

fn cost_so_far() -> Result<Cost> {
    // SAFETY: the call takes no argument and has no precondition.
    let ticks = unsafe { clock() };
    // Unlike `getrusage`, this does not count what the parent held when it started the process.
    let status = fs::read_to_string("/proc/self/status").context("this benchmark needs Linux")?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(Cost {
        seconds: ticks as f64 / 1e6,
        megabytes: peak
            .context("no peak memory is reported")?
            .trim()
            .parse::<f64>()?
            / 1024.0,
        refusal: None,
    })
}

unsafe extern "C" {
    /// The process's CPU time in microseconds.
    fn clock() -> libc::clock_t;
}
