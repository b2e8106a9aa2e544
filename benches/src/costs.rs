//! What a module costs before it runs: time to compile, and size in the program.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::measure::{Agreement, Worker};
use crate::report::{duration, markdown};
use crate::store;
use crate::tool::{Member, Tool};
use crate::wasmtime::{Mode, Wasmtime};
use crate::workloads::{Host, Workload};

/// The CPU time of a command and all that it starts, on every thread.
fn cpu_seconds(command: &mut Command) -> Result<f64> {
    let children = || {
        // SAFETY: `rusage` is plain numbers, and is valid for the write.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        seconds(usage.ru_utime) + seconds(usage.ru_stime)
    };
    let before = children();
    store::run(command)?;
    Ok(children() - before)
}

/// The whole command on an empty cache, with both CPU variants, beside Wasmtime's precompilation.
pub fn compile_times(
    tool: &Tool,
    wasmtime: &Wasmtime,
    modules: &[impl AsRef<Path>],
    rounds: u32,
) -> Result<String> {
    let mut lines = vec![
        ["compiling", "Wasmtime", "ours", "ratio"]
            .map(String::from)
            .to_vec(),
    ];
    for module in modules {
        let module = module.as_ref();
        let member = Member {
            name: "module",
            module,
            host: Host::Run,
        };
        let workspace = tool.workspace("compile", &[], &[member])?;
        let output = store::folder("scratch")?.join("module.cwasm");
        let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..rounds {
            let mut precompile = wasmtime.compile_command(Mode::Default, module, &output);
            theirs = theirs.min(cpu_seconds(&mut precompile)?);
            store::run(workspace.command().arg("clean"))?;
            ours = ours.min(cpu_seconds(&mut workspace.command())?);
        }
        let name = module.file_stem().context("a module needs a file name")?;
        lines.push(vec![
            name.display().to_string(),
            duration(theirs),
            duration(ours),
            format!("{:.2}", ours / theirs),
        ]);
    }
    Ok(markdown(&lines))
}

fn stripped_size(program: &Path) -> Result<u64> {
    let stripped = store::folder("scratch")?.join("stripped");
    store::run(Command::new("strip").arg(program).arg("-o").arg(&stripped))?;
    Ok(stripped.metadata()?.len())
}

/// Stripped programs with both CPU variants: one that runs `real`, beside the same on Wasmtime's
/// runtime-only build, and one that calls `tiny`, beside the same without any module.
pub fn sizes(
    tool: &Tool,
    wasmtime: Option<&Wasmtime>,
    real: (&Workload, &Path),
    tiny: (&Workload, &Path),
) -> Result<String> {
    let (workload, [real, tiny]) = (
        real.0,
        [real, tiny].map(|(workload, module)| Member::new(workload, module)),
    );
    let (real_name, real_module, tiny_name) = (real.name, real.module, tiny.name);
    let workspace = tool.workspace("size", &[], &[real, tiny])?;
    workspace.build()?;

    let start = |label: &str, command| Worker::start(label.into(), command, 1, Agreement::Exact);
    let mut ours = start("our program", Command::new(workspace.worker(real_name)))?;
    let mut rows = Vec::new();
    if let Some(wasmtime) = wasmtime {
        let runtime_only = Wasmtime::runtime_only()?;
        let precompiled = wasmtime.precompile(Mode::WithoutGc, real_name, real_module)?;
        let theirs = runtime_only.worker(Mode::WithoutGc, workload, &precompiled);
        ours.run(start("the runtime-only Wasmtime", theirs)?.checksum)?;
        rows.push((
            format!("{real_name}, runtime-only Wasmtime and its precompiled module"),
            stripped_size(&runtime_only.program)? + precompiled.metadata()?.len(),
        ));
    }

    let mut cargo = store::cargo(&store::source(""));
    store::run(cargo.args([
        "build",
        "--release",
        "-p",
        "bench-worker",
        "--example",
        "no_module",
    ]))?;
    let bare = stripped_size(&store::source("target/release/examples/no_module"))?;
    rows.extend([
        (
            format!("{real_name}, ours"),
            stripped_size(&workspace.worker(real_name))?,
        ),
        (
            "what our runtime and a one-line module add to a program".to_owned(),
            stripped_size(&workspace.worker(tiny_name))?.saturating_sub(bare),
        ),
    ]);
    let mut lines = vec![vec!["stripped program".to_owned(), "size".to_owned()]];
    lines.extend(
        rows.into_iter()
            .map(|(title, bytes)| vec![title, format!("{} KB", bytes / 1000)]),
    );
    Ok(markdown(&lines))
}
