//! The table of run times: its columns, and one interleaved run of them all.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::clang::Clang;
use crate::instructions;
use crate::llama::{self, Build};
use crate::measure::{Agreement, Worker};
use crate::report::{Heading, NATIVE, NATIVE_PLAIN, Row, Table, Unit};
use crate::tool::{Member, ONE_VARIANT, Tool, Workspace};
use crate::wasm2c;
use crate::wasmtime::{Mode, Wasmtime};
use crate::workloads::{Group, Host, Source, Workload};

#[derive(clap::Args)]
pub struct Options {
    /// Rows, or the groups workloads, scalar, quantised, half, corpus, simd, llama and features [default: all]
    pub rows: Vec<String>,
    /// Keep the shortest of this many runs
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Run the llama rows, which take far longer, in at most this many of those rounds
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    llama_rounds: u32,
    /// The seed of the inputs
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(..1 << 30))]
    seed: u32,
    /// Leave out the native column
    #[arg(long)]
    no_native: bool,
    /// Leave out Wasmtime, which is slow to build, and divide by our own time
    #[arg(long, conflicts_with = "chart")]
    no_wasmtime: bool,
    /// Add a column for this other executable of ours (repeatable)
    #[arg(long, value_name = "FILE")]
    beside: Vec<PathBuf>,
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
    /// Add columns that count fuel, Wasmtime's and ours
    #[arg(long)]
    fuel: bool,
    /// Add a column with a profile that was trained on the next seed's input
    #[arg(long)]
    profile: bool,
    /// Add a column for wasm2c with Segue, from the WABT installed under this prefix
    #[arg(long, value_name = "PREFIX")]
    wasm2c: Option<PathBuf>,
    /// Count the instructions of one run with callgrind, instead of timing
    #[arg(long, conflicts_with = "chart")]
    instructions: bool,
    /// The decimal places of a ratio
    #[arg(long, default_value_t = 2)]
    pub digits: usize,
    /// Also draw the table as an SVG chart
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
}

enum Engine<'a> {
    Wasmtime(Mode),
    Ours {
        workspace: Workspace<'a>,
        fast_math: bool,
    },
    Native,
    NativePlain,
    Wasm2c(&'a Path),
}

fn columns<'a>(
    options: &'a Options,
    tool: &'a Tool,
    other_tools: &'a [Tool],
    workloads: &[&Workload],
    members: &[Member],
) -> Result<Vec<(Heading, Engine<'a>)>> {
    /// Wasmtime's, or ours without it.
    const FIRST: usize = 0;
    let our_column = usize::from(!options.no_wasmtime);
    let heading = |title: &str, against| Heading {
        title: title.to_owned(),
        against,
    };
    let built_by = |tool: &'a Tool, name: &str, key: &str| -> Result<Engine<'a>> {
        let workspace = tool.workspace(name, &[ONE_VARIANT, key], members)?;
        if name == "profile" {
            for workload in workloads {
                workspace.train(workload, options.seed + 1)?;
            }
        }
        workspace.build()?;
        let fast_math = key.contains("fast-math");
        Ok(Engine::Ours {
            workspace,
            fast_math,
        })
    };
    let ours = |name: &str, key: &str| built_by(tool, name, key);
    let mut columns = Vec::new();
    if !options.no_wasmtime {
        columns.push((heading("Wasmtime", FIRST), Engine::Wasmtime(Mode::Default)));
    }
    columns.push((heading("ours", FIRST), ours("default", "")?));
    for (path, other) in options.beside.iter().zip(other_tools) {
        let title = path.display().to_string();
        columns.push((heading(&title, our_column), built_by(other, "default", "")?));
    }
    if !options.no_native {
        columns.push((heading(NATIVE, FIRST), Engine::Native));
        if workloads.iter().any(|it| it.group == Group::Llama) {
            columns.push((heading(NATIVE_PLAIN, FIRST), Engine::NativePlain));
        }
    }
    if let Some(wabt) = &options.wasm2c {
        columns.push((heading("wasm2c, Segue", FIRST), Engine::Wasm2c(wabt)));
    }
    if options.profile {
        columns.push((heading("ours with a profile", FIRST), ours("profile", "")?));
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
            heading(&title, our_column),
            ours(&format!("setting-{index}"), &key)?,
        ));
    }
    if options.fuel {
        if !options.no_wasmtime {
            let engine = Engine::Wasmtime(Mode::Fuel);
            columns.push((heading("Wasmtime with fuel", FIRST), engine));
        }
        let engine = ours("fuel", "fuel = true")?;
        columns.push((heading("ours with fuel", our_column), engine));
    }
    if options.explicit {
        let mut against = our_column;
        if !options.no_wasmtime {
            against = columns.len();
            let engine = Engine::Wasmtime(Mode::Explicit);
            columns.push((heading("Wasmtime explicit", FIRST), engine));
        }
        let engine = ours("explicit", r#"bounds = "explicit""#)?;
        columns.push((heading("ours explicit", against), engine));
    }
    Ok(columns)
}

pub fn measure(
    options: &Options,
    workloads: &[&'static Workload],
    tool: &Tool,
    clang: &Clang,
) -> Result<Table> {
    let wasmtime = (!options.no_wasmtime).then(Wasmtime::with_compiler);
    let wasmtime = wasmtime.transpose()?;
    let other_tools = options.beside.iter().map(|path| Tool::new(Some(path)));
    let other_tools = other_tools.collect::<Result<Vec<_>>>()?;
    let modules = workloads.iter().map(|workload| clang.module(workload));
    let modules = modules.collect::<Result<Vec<_>>>()?;
    let members = workloads.iter().zip(&modules);
    let mut members: Vec<_> = members
        .map(|(workload, module)| Member::new(workload, module))
        .collect();
    members.dedup_by_key(|member| member.name);
    let columns = columns(options, tool, &other_tools, workloads, &members)?;

    let cell = |workload: &Workload, module: &Path, (heading, engine): &(Heading, Engine)| {
        let name = workload.program();
        let mut command = match (engine, &workload.source) {
            (Engine::Wasmtime(Mode::Fuel), _) if workload.group == Group::Feature => {
                return Ok(None);
            }
            (&Engine::Wasmtime(mode), _) => {
                let wasmtime = wasmtime.as_ref().expect("it has a column");
                wasmtime.worker(mode, workload, &wasmtime.precompile(mode, name, module)?)
            }
            (Engine::Ours { workspace, .. }, _) => {
                let mut worker = Command::new(workspace.worker(name));
                worker.args(matches!(workload.host, Host::Component).then_some(workload.name));
                worker
            }
            (Engine::Native, Source::Llama(_)) => Command::new(clang.llama(Build::Native)?),
            (Engine::NativePlain, Source::Llama(_)) => {
                Command::new(clang.llama(Build::NativePlain)?)
            }
            (Engine::NativePlain, _) => return Ok(None),
            (_, Source::Wat(_) | Source::Corpus | Source::Hosted { .. } | Source::Llama(_)) => {
                return Ok(None);
            }
            _ if workload.group == Group::Feature => return Ok(None),
            (Engine::Native, Source::C(program)) => {
                Command::new(clang.native_worker(name, program)?)
            }
            (Engine::Wasm2c(wabt), _) => Command::new(wasm2c::worker(wabt, clang, name, module)?),
        };
        llama::configure(&mut command, workload)?;
        let agreement = match engine {
            Engine::Native
            | Engine::NativePlain
            | Engine::Ours {
                fast_math: true, ..
            } => workload.agreement_after_rounding(),
            _ => Agreement::Exact,
        };
        let label = format!("{} ({})", workload.name, heading.title);
        anyhow::Ok(Some(Cell {
            label,
            command,
            agreement,
        }))
    };
    let mut cells = Vec::new();
    for (workload, module) in workloads.iter().zip(&modules) {
        let row = columns.iter().map(|column| cell(workload, module, column));
        cells.push(row.collect::<Result<Vec<_>>>()?);
    }
    let (unit, costs) = match options.instructions {
        true => (Unit::Instructions, count(cells, options.seed)?),
        false => (Unit::Seconds, time(cells, workloads, options)?),
    };
    let rows = workloads.iter().zip(costs).map(|(&workload, row)| {
        let each = |cost: f64| cost / f64::from(workload.operations);
        let costs = row.into_iter().map(|cost| cost.map(each)).collect();
        Row { workload, costs }
    });
    Ok(Table {
        unit,
        rows: rows.collect(),
        headings: columns.into_iter().map(|(heading, _)| heading).collect(),
    })
}

/// How to run one workload on one engine.
struct Cell {
    label: String,
    command: Command,
    agreement: Agreement,
}

/// By row and column. Some engines cannot run every row.
type Grid<T> = Vec<Vec<Option<T>>>;

fn count(cells: Grid<Cell>, seed: u32) -> Result<Grid<f64>> {
    let row = |row: Vec<Option<Cell>>| {
        let mut first = None;
        let mut count = |cell: Cell| {
            let (count, checksum) = instructions::count(&cell.command, seed)?;
            let expected = *first.get_or_insert(checksum);
            cell.agreement.check(&cell.label, checksum, expected)?;
            Ok(count as f64)
        };
        let counts = row.into_iter().map(|cell| cell.map(&mut count).transpose());
        counts.collect()
    };
    cells.into_iter().map(row).collect()
}

fn time(cells: Grid<Cell>, workloads: &[&Workload], options: &Options) -> Result<Grid<f64>> {
    let start = |cell: Cell| Worker::start(cell.label, cell.command, options.seed, cell.agreement);
    let mut workers: Grid<Worker> = Vec::new();
    for row in cells {
        let started = row.into_iter().map(|cell| cell.map(start).transpose());
        workers.push(started.collect::<Result<_>>()?);
    }

    // Every round visits every row, so that a noisy spell spoils few runs of any one cell.
    for round in 0..options.rounds as usize {
        for (workload, row) in workloads.iter().zip(&mut workers) {
            let stride = match workload.group {
                Group::Llama => options.rounds.div_ceil(options.llama_rounds) as usize,
                _ => 1,
            };
            if round % stride != 0 {
                continue;
            }
            let expected = row[0].as_ref().expect("it runs every row").checksum;
            // The first to run after another row is slower, so the columns take turns at that.
            let first = round / stride % row.len();
            let (later, sooner) = row.split_at_mut(first);
            for worker in sooner.iter_mut().chain(later).flatten() {
                worker.run(expected)?;
            }
        }
    }
    let seconds = |worker: Option<Worker>| worker.map(|worker| worker.seconds);
    let rows = workers.into_iter();
    Ok(rows
        .map(|row| row.into_iter().map(seconds).collect())
        .collect())
}
