//! `inspect`: a module's interface and features, what each pass did, and one function's code.

use clap::ValueEnum;
use indicatif::HumanBytes;
use serde_json::json;

use super::args::refuse;
use super::binding::Binding;
use super::fetch::Argument;
use super::session::Environment;
use super::shell::{Shell, printable};
use crate::bindings::{self, Config};
use crate::compiler::driver::{self, Lap, Report};
use crate::target::{Cpu, Target};
use crate::workspace::cache::{self, Access};
use crate::workspace::cargo::toolchain::{self, Role};
use crate::workspace::diagnostic::Result;
use crate::workspace::library::{Compiler, Job};
use crate::workspace::manifest::declaration::Declaration;
use crate::workspace::manifest::names;
use crate::workspace::opened::Opened;
use crate::workspace::sources::module_file::{self};

#[derive(clap::Args)]
pub struct Inspect {
    /// A declared module, any .wasm or .wat file, `npm:NAME[@VERSION][/PATH]` or a URL
    #[arg(value_name = "NAME|FILE")]
    module: String,
    /// Print only the features, imports and exports, and compile nothing
    #[arg(long, conflicts_with_all = ["function", "timings"])]
    interface: bool,
    /// Print the code of this function: its name, export name, method name or index
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// The form of that code [default: clif, or asm after a machine pass]
    #[arg(long, requires = "function")]
    emit: Option<Emit>,
    /// Print it as this pass leaves it
    #[arg(long, requires = "function", value_name = "PASS")]
    after: Option<String>,
    /// Compile for this CPU variant alone
    #[arg(long)]
    cpu: Option<String>,
    /// Compile it afresh, and print the time that each pass and step took
    #[arg(long, conflicts_with = "function")]
    timings: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    Clif,
    Asm,
}

impl Inspect {
    fn emit(&self) -> driver::Emit {
        let steps = Vec::from_iter(driver::machine_steps());
        let is_machine_step = self.after.as_deref().map(|it| steps.contains(&it));
        match (self.emit, is_machine_step) {
            (Some(Emit::Asm), Some(false)) => refuse(&format!(
                "with `--emit asm`, `--after` must name a step that leaves machine code: {}",
                steps.join(", ")
            )),
            (Some(Emit::Asm), _) | (None, Some(true)) => driver::Emit::Asm,
            _ => driver::Emit::Clif,
        }
    }
}

pub fn run(environment: &Environment, args: &Inspect) -> Result<()> {
    let shell = environment.shell;
    let path = environment.absolute(args.module.as_str().into());
    let argument = Argument::parse(&args.module)?;
    if !names::is_well_formed(&args.module) || path.is_file() {
        // It may lie outside any workspace, so nothing is stored for it.
        let compiler = environment.compiler(path.join(cache::FOLDER), Access::ReadOnly);
        let (name, opened) = match argument {
            Some(argument) => {
                let folder = &environment.current_folder;
                let download = argument.get(&environment.downloads(), folder, &compiler.cache)?;
                let opened = Opened::found(&download, argument.path.as_deref(), &compiler)?;
                (names::for_file(download.remote.last_name().into()), opened)
            }
            None => (names::for_file(&path), Opened::file(&path, &compiler)?),
        };
        if let Some(warning) = &opened.warning {
            shell.warning_aside(warning);
        }
        let (target, cpus) = variants(environment, args, &compiler, None)?;
        let job = Job {
            name: &name,
            package: &name,
            module: &opened.file,
            target: &target,
            cpus,
        };
        let mut config = Config::default();
        config.glue = opened.glue.map(|it| it.glue);
        return show(shell, args, &compiler, &job, &config);
    }
    let session = environment.session(Access::ReadWrite)?;
    let project = session.project()?;
    let declaration = project
        .declaration(&args.module)
        .ok_or_else(|| project.not_declared(&args.module))?;
    let module = project.open(declaration, &session.context())?;
    for warning in &module.warnings {
        shell.warning_aside(warning);
    }
    let (target, cpus) = variants(environment, args, &session.compiler, Some(declaration))?;
    let job = Job {
        cpus,
        ..module.job(&target, &[])
    };
    show(
        shell,
        args,
        &session.compiler,
        &job,
        &module.declaration.config,
    )
}

fn variants(
    environment: &Environment,
    args: &Inspect,
    compiler: &Compiler,
    declaration: Option<&Declaration>,
) -> Result<(Target, Vec<Cpu>)> {
    let target = environment.one_target(&compiler.cache, "inspect")?;
    if let Some(name) = &args.cpu {
        let cpu = toolchain::parse_cpu(&target, name)?;
        return Ok((target, vec![cpu]));
    }
    let defaults = (environment.toolchain).default_cpus(&target, Role::Target, &compiler.cache)?;
    let cpus = declaration.map_or(defaults.clone(), |it| it.cpus(&target, &defaults));
    Ok((target, cpus))
}

fn show(
    shell: &Shell,
    args: &Inspect,
    compiler: &Compiler,
    job: &Job,
    config: &Config,
) -> Result<()> {
    let interface = job.module.interface(&compiler.cache)?;
    if let Some(function) = &args.function {
        let (emit, after) = (args.emit(), args.after.as_deref());
        let declared = bindings::export_called(&interface, config, function);
        // A name that the module itself gives comes before one from the declaration.
        let dump = |request: &driver::Request| match (
            driver::dump(request, function, emit, after),
            declared,
        ) {
            (Err(driver::Error::UnknownFunction(_)), Some(export)) => {
                driver::dump(request, export, emit, after)
            }
            (result, _) => result,
        };
        let code = compiler.threads.run(|| job.with_request(dump))?;
        match shell.wants_json() {
            true => shell.json(json!({
                "reason": "wasm-native-function",
                "function": function,
                "cpu": job.cpus[0].name(),
                "code": code,
            })),
            false => code.lines().for_each(|line| shell.print(line)),
        }
        return Ok(());
    }
    let refusal = |error| module_file::refusal(&job.module.label, &error);
    let features = || {
        job.module
            .with_parsed(|it| Ok(it.features().map_err(refusal)?))
    };
    let features = compiler.threads.run(features)?;
    // The cache knows nothing of times, so they take a compilation of their own.
    let (report, timings) = if args.interface {
        (None, None)
    } else if compiler.cache.is_writable() && !args.timings {
        (Some(compiler.library(job)?.report), None)
    } else {
        let library = compiler.compile(job)?;
        (
            Some(library.report),
            args.timings.then_some(library.timings),
        )
    };
    let report = report.as_ref();
    let binding = Binding::new(&interface, config);
    let wit = job.module.wit()?;
    match shell.wants_json() {
        true => {
            let mut message = as_json(job, &features, &binding, report, timings);
            message["wit"] = json!(wit.and_then(|it| it.ok()));
            shell.json(message)
        }
        false => {
            print_overview(shell, job, &features, report);
            match wit {
                Some(wit) => print_world(shell, wit),
                None => print_interface(shell, job),
            }
            for (title, rows) in binding.sections() {
                print_section(shell, title, rows);
            }
            if let Some(report) = report {
                print_compilation(shell, job, report, timings);
            }
        }
    }
    Ok(())
}

fn is_kept(job: &Job, export: &str) -> bool {
    (job.module.options.exports.as_ref()).is_none_or(|kept| kept.contains(export))
}

fn as_json(
    job: &Job,
    features: &[&str],
    binding: &Binding,
    report: Option<&Report>,
    timings: Option<Vec<Lap>>,
) -> serde_json::Value {
    let facts = &job.module.facts;
    let imports = facts.interface.imports.iter();
    let exports = facts.interface.exports.iter();
    let mut message = json!({
        "reason": "wasm-native-inspection",
        "name": job.name,
        "path": job.module.path,
        "bytes": facts.len,
        "sha256": facts.sha256,
        "features": features,
        "imports": Vec::from_iter(imports.map(|it| json!({ "module": it.module, "name": it.name, "type": it.ty.to_string() }))),
        "exports": Vec::from_iter(exports.map(|it| json!({ "name": it.name, "type": it.ty.to_string(), "kept": is_kept(job, &it.name) }))),
        "target": job.target.to_string(),
        "cpus": Vec::from_iter(job.cpus.iter().map(|cpu| cpu.name())),
    });
    binding.annotate(&mut message);
    if let Some(report) = report {
        message["functions"] = json!(report.functions);
        message["dropped_functions"] = json!(report.dropped_functions);
        message["code_bytes"] = json!(report.code_bytes);
        message["passes"] = json!(report.passes);
        message["fallbacks"] = json!(report.fallbacks);
        message["verified"] = json!(report.verified);
        message["baseline"] = json!(report.baseline);
    }
    if let Some(laps) = timings {
        message["timings"] = laps
            .iter()
            .map(|(step, time)| (*step, time.as_secs_f64()))
            .collect();
    }
    message
}

fn print_overview(shell: &Shell, job: &Job, features: &[&str], report: Option<&Report>) {
    let facts = &job.module.facts;
    let cpus = Vec::from_iter(job.cpus.iter().map(|cpu| cpu.name())).join(", ");
    let features = match features {
        [] => "none".to_owned(),
        _ => features.join(", "),
    };
    let (path, size) = (&job.module.label, HumanBytes(facts.len));
    let mut overview = vec![
        ("file", format!("{path} ({size})")),
        ("sha256", facts.sha256.clone()),
        ("features", features),
        ("target", format!("{} ({cpus})", job.target)),
    ];
    if let Some(report) = report {
        let (kept, dropped) = (report.functions, report.dropped_functions);
        overview.extend([
            ("functions", format!("{kept} compiled, {dropped} dropped")),
            ("code", HumanBytes(report.code_bytes as u64).to_string()),
        ]);
    }
    if facts.carries_wit && facts.interface.world.is_none() {
        overview.push(("WIT", "carried; `wit = true` gives its typed API".into()));
    }
    print_section(shell, job.name, overview);
}

/// A component's, in place of the imports and exports of the module that is made from it.
fn print_world(shell: &Shell, wit: std::result::Result<String, String>) {
    let bold = anstyle::Style::new().bold();
    shell.print(format_args!("{bold}\nWIT{bold:#}"));
    let text = wit.unwrap_or_else(|why| format!("WIT cannot express its type: {why}"));
    for line in text.lines() {
        shell.print(format!("  {}", printable(line)).trim_end());
    }
}

fn print_interface(shell: &Shell, job: &Job) {
    let facts = &job.module.facts;
    let imports = facts.interface.imports.iter();
    let imports = imports.map(|it| (format!("{}.{}", it.module, it.name), &it.ty));
    print_section(shell, "\nImports", imports);
    let exports = (facts.interface.exports.iter()).map(|it| match is_kept(job, &it.name) {
        true => (&it.name, it.ty.to_string()),
        false => (&it.name, format!("{} (dropped)", it.ty)),
    });
    print_section(shell, "\nExports", exports);
}

fn print_compilation(shell: &Shell, job: &Job, report: &Report, timings: Option<Vec<Lap>>) {
    let rewrites = driver::pass_names().map(|it| match job.module.options.disable.contains(it) {
        true => (it, "disabled".to_owned()),
        false => (it, report.passes[it].to_string()),
    });
    print_section(shell, "\nRewrites by pass", rewrites);
    let verified = [
        ("proved", report.verified.proved),
        ("recompiled", report.verified.recompiled),
    ];
    print_section(shell, "\nVerified, over all CPUs", verified);
    let taken = report.fallbacks.iter().filter(|(_, count)| **count > 0);
    print_section(
        shell,
        "\nFallbacks",
        taken.map(|(it, count)| (it.name(), count)),
    );
    if !report.baseline.is_empty() {
        let origins = report.baseline.iter().map(|(it, count)| (it.name(), count));
        print_section(shell, "\nBaseline variant", origins);
    }
    if let Some(laps) = timings {
        let total: f64 = laps.iter().map(|(_, time)| time.as_secs_f64()).sum();
        let rows = laps.iter().map(|(step, time)| (*step, time.as_secs_f64()));
        let rows = rows.chain([("total", total)]).map(|(step, seconds)| {
            let (millis, percent) = (1000.0 * seconds, 100.0 * seconds / total);
            (step, format!("{millis:9.1} ms {percent:5.1}%"))
        });
        print_section(shell, "\nTimings", rows);
    }
}

fn print_section(
    shell: &Shell,
    title: &str,
    rows: impl IntoIterator<Item = (impl ToString, impl ToString)>,
) {
    /// One long name should not push every other row aside.
    const WIDEST: usize = 48;
    let bold = anstyle::Style::new().bold();
    shell.print(format_args!("{bold}{title}{bold:#}"));
    let text = |cell: &dyn ToString| printable(&cell.to_string());
    let rows = Vec::from_iter(rows.into_iter().map(|row| (text(&row.0), text(&row.1))));
    let widths = rows.iter().map(|(label, _)| label.chars().count());
    let Some(width) = widths.max().min(Some(WIDEST)) else {
        return shell.print("  none");
    };
    for (label, value) in rows {
        shell.print(format_args!("  {label:width$}  {value}"));
    }
}
