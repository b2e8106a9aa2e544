//! The table of run times: its columns, and one interleaved run of them all.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::clang::Clang;
use crate::measure::{Agreement, Worker};
use crate::report::{Heading, Row, Table};
use crate::tool::{Member, ONE_VARIANT, Tool, Workspace};
use crate::wasm2c;
use crate::wasmtime::{Mode, Wasmtime};
use crate::workloads::{Group, Source, Workload};

#[derive(clap::Args)]
pub struct Options {
    /// Rows, or the groups workloads, scalar, quantised, half, corpus and features [default: all]
    pub rows: Vec<String>,
    /// Keep the shortest of this many runs
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The seed of the inputs
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(..1 << 30))]
    seed: u32,
    /// Leave out the native column
    #[arg(long)]
    no_native: bool,
    /// Add a column without these passes, separated by commas (repeatable)
    #[arg(long, value_name = "PASSES")]
    disable: Vec<String>,
    /// Add a column with this line in every declaration, such as 'exact = true' (repeatable)
    #[arg(long, value_name = "TOML")]
    with: Vec<String>,
    /// Add a column with `interruptible = true`
    #[arg(long)]
    interruptible: bool,
    /// Add columns with explicit bounds checks, Wasmtime's and ours
    #[arg(long)]
    explicit: bool,
    /// Add a column with a profile that was trained on the next seed's input
    #[arg(long)]
    profile: bool,
    /// Add a column for wasm2c with Segue, from the WABT installed under this prefix
    #[arg(long, value_name = "PREFIX")]
    wasm2c: Option<PathBuf>,
    /// Also draw the table as an SVG chart
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
}

enum Engine<'a> {
    Wasmtime(Mode),
    Ours(Workspace<'a>),
    Native,
    Wasm2c(&'a Path),
}

fn columns<'a>(
    options: &'a Options,
    tool: &'a Tool,
    members: &[Member],
) -> Result<Vec<(Heading, Engine<'a>)>> {
    const WASMTIME: usize = 0;
    const OURS: usize = 1;
    let heading = |title: &str, against| Heading {
        title: title.to_owned(),
        against,
    };
    let ours = |name: &str, key: &str| -> Result<Engine<'a>> {
        let workspace = tool.workspace(name, &[ONE_VARIANT, key], members)?;
        if name == "profile" {
            for member in members {
                workspace.train(member.name, options.seed + 1)?;
            }
        }
        workspace.build()?;
        Ok(Engine::Ours(workspace))
    };
    let mut columns = vec![
        (
            heading("Wasmtime", WASMTIME),
            Engine::Wasmtime(Mode::Default),
        ),
        (heading("ours", WASMTIME), ours("default", "")?),
    ];
    if !options.no_native {
        columns.push((heading("native", WASMTIME), Engine::Native));
    }
    if let Some(wabt) = &options.wasm2c {
        columns.push((heading("wasm2c, Segue", WASMTIME), Engine::Wasm2c(wabt)));
    }
    if options.profile {
        columns.push((
            heading("ours with a profile", WASMTIME),
            ours("profile", "")?,
        ));
    }
    let disabled = options.disable.iter().map(|passes| {
        let key = format!("disable = {:?}", Vec::from_iter(passes.split(',')));
        (format!("without {passes}"), key)
    });
    let others = options.with.iter().map(|key| (key.clone(), key.clone()));
    let interruptible = (
        "interruptible".to_owned(),
        "interruptible = true".to_owned(),
    );
    let settings = disabled
        .chain(others)
        .chain(options.interruptible.then_some(interruptible));
    for (index, (title, key)) in settings.enumerate() {
        columns.push((
            heading(&title, OURS),
            ours(&format!("setting-{index}"), &key)?,
        ));
    }
    if options.explicit {
        let theirs = columns.len();
        let engine = Engine::Wasmtime(Mode::Explicit);
        columns.push((heading("Wasmtime explicit", WASMTIME), engine));
        let engine = ours("explicit", r#"bounds = "explicit""#)?;
        columns.push((heading("ours explicit", theirs), engine));
    }
    Ok(columns)
}

pub fn measure(
    options: &Options,
    workloads: &[&'static Workload],
    tool: &Tool,
    clang: &Clang,
) -> Result<Table> {
    let wasmtime = Wasmtime::with_compiler()?;
    let modules = workloads.iter().map(|workload| clang.module(workload));
    let modules = modules.collect::<Result<Vec<_>>>()?;
    let members = workloads.iter().zip(&modules);
    let members: Vec<_> = members
        .map(|(workload, module)| Member::new(workload, module))
        .collect();
    let columns = columns(options, tool, &members)?;

    let start = |workload: &Workload, module: &Path, (heading, engine): &(Heading, Engine)| {
        let name = workload.name;
        let mut agreement = Agreement::Exact;
        let command = match (engine, &workload.source) {
            (&Engine::Wasmtime(mode), _) => {
                wasmtime.worker(mode, workload, &wasmtime.precompile(mode, name, module)?)
            }
            (Engine::Ours(workspace), _) => Command::new(workspace.worker(name)),
            (_, Source::Wat(_) | Source::Corpus) => return Ok(None),
            _ if workload.group == Group::Feature => return Ok(None),
            (Engine::Native, Source::C(program)) => {
                if workload.native_rounds_differently() {
                    agreement = Agreement::Rounded;
                }
                Command::new(clang.native_worker(name, program)?)
            }
            (Engine::Wasm2c(wabt), _) => Command::new(wasm2c::worker(wabt, clang, name, module)?),
        };
        let label = format!("{name} ({})", heading.title);
        Worker::start(label, command, options.seed, agreement).map(Some)
    };
    let mut workers = Vec::new();
    for (workload, module) in workloads.iter().zip(&modules) {
        let row = columns.iter().map(|column| start(workload, module, column));
        workers.push(row.collect::<Result<Vec<_>>>()?);
    }

    // Every round visits every row, so that a noisy spell spoils few runs of any one cell.
    for _ in 0..options.rounds {
        for row in &mut workers {
            let expected = row[0].as_ref().expect("Wasmtime runs every row").checksum;
            for worker in row.iter_mut().flatten() {
                worker.run(expected)?;
            }
        }
    }
    let rows = workloads.iter().zip(&workers).map(|(&workload, row)| {
        let each = |worker: &Worker| worker.seconds / f64::from(workload.operations);
        let seconds = row.iter().map(|worker| worker.as_ref().map(each)).collect();
        Row { workload, seconds }
    });
    Ok(Table {
        rows: rows.collect(),
        headings: columns.into_iter().map(|(heading, _)| heading).collect(),
    })
}
