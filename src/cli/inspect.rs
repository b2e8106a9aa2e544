//! `inspect`: a module's interface and features, what each pass did, and one function's code.

use clap::ValueEnum;
use indicatif::HumanBytes;
use serde_json::json;

use super::args::refuse;
use super::session::Environment;
use super::shell::{Shell, printable};
use crate::compiler::driver::{self, Report};
use crate::target::{Cpu, Target};
use crate::workspace::cache::{self, Access};
use crate::workspace::cargo::toolchain::{self, Role};
use crate::workspace::diagnostic::{Result, shown};
use crate::workspace::library::{Compiler, Job};
use crate::workspace::manifest::declaration::Declaration;
use crate::workspace::manifest::names;
use crate::workspace::sources::module_file::{self};
use crate::workspace::sources::profile_file;

#[derive(clap::Args)]
pub struct Inspect {
    /// A declared module, or any .wasm or .wat file
    #[arg(value_name = "NAME|FILE")]
    module: String,
    /// Print the code of this function: its name, export name or index
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// The form of that code [default: clif]
    #[arg(long, requires = "function")]
    emit: Option<Emit>,
    /// Print it as this pass leaves it
    #[arg(long, requires = "function", value_name = "PASS")]
    after: Option<String>,
    /// Compile for this CPU variant alone
    #[arg(long)]
    cpu: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    Clif,
    Asm,
}

pub fn run(environment: &Environment, args: &Inspect) -> Result<()> {
    if matches!(args.emit, Some(Emit::Asm)) && args.after.is_some() {
        refuse(
            "`--after` cannot be combined with `--emit asm`: there is machine code only at the end",
        );
    }
    let path = environment.absolute(args.module.as_str().into());
    if !names::is_well_formed(&args.module) || path.is_file() {
        // A file may lie outside any workspace, so nothing is stored for it.
        let compiler = environment.compiler(path.join(cache::FOLDER), Access::ReadOnly);
        let mut file = compiler.open(&path)?;
        let warning = profile_file::load(&profile_file::beside(&path), &mut file, &compiler.cache)?;
        if let Some(warning) = &warning {
            environment.shell.warning_aside(warning);
        }
        let name = names::for_file(&path);
        let (target, cpus) = variants(environment, args, &compiler, None)?;
        let job = Job {
            name: &name,
            package: &name,
            module: &file,
            target: &target,
            cpus,
        };
        return show(environment.shell, args, &compiler, &job);
    }
    let session = environment.session(Access::ReadWrite)?;
    let project = session.project()?;
    let declaration = project
        .declaration(&args.module)
        .ok_or_else(|| project.not_declared(&args.module))?;
    let module = project.open(declaration, &session.context())?;
    if let Some(warning) = &module.warning {
        environment.shell.warning_aside(warning);
    }
    let (target, cpus) = variants(environment, args, &session.compiler, Some(declaration))?;
    let job = Job {
        cpus,
        ..module.job(&target, &[])
    };
    show(environment.shell, args, &session.compiler, &job)
}

fn variants(
    environment: &Environment,
    args: &Inspect,
    compiler: &Compiler,
    declaration: Option<&Declaration>,
) -> Result<(Target, Vec<Cpu>)> {
    let target = environment.one_target(&compiler.cache, "inspect")?;
    let cpus = if let Some(name) = &args.cpu {
        vec![toolchain::parse_cpu(&target, name)?]
    } else {
        let defaults =
            environment
                .toolchain
                .default_cpus(&target, Role::Target, &compiler.cache)?;
        declaration.map_or(defaults.clone(), |declaration| {
            declaration.cpus(&target, &defaults)
        })
    };
    Ok((target, cpus))
}

fn show(shell: &Shell, args: &Inspect, compiler: &Compiler, job: &Job) -> Result<()> {
    if let Some(function) = &args.function {
        let emit = match args.emit {
            Some(Emit::Asm) => driver::Emit::Asm,
            Some(Emit::Clif) | None => driver::Emit::Clif,
        };
        let after = args.after.as_deref();
        let code = compiler
            .threads
            .run(|| job.with_request(|request| driver::dump(request, function, emit, after)))?;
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
    let features = compiler.threads.run(|| {
        job.module.with_parsed(|parsed| {
            Ok(parsed
                .features()
                .map_err(|error| module_file::refusal(&job.module.path, &error))?)
        })
    })?;
    let report = match compiler.cache.is_writable() {
        true => compiler.library(job)?.report,
        false => compiler.compile(job)?.report,
    };
    match shell.wants_json() {
        true => shell.json(as_json(job, &features, &report)),
        false => print_summary(shell, job, &features, &report),
    }
    Ok(())
}

fn is_kept(job: &Job, export: &str) -> bool {
    job.module
        .options
        .exports
        .as_ref()
        .is_none_or(|kept| kept.contains(export))
}

fn as_json(job: &Job, features: &[&str], report: &Report) -> serde_json::Value {
    let facts = &job.module.facts;
    let imports = facts.interface.imports.iter();
    let exports = facts.interface.exports.iter();
    json!({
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
        "functions": report.functions,
        "dropped_functions": report.dropped_functions,
        "code_bytes": report.code_bytes,
        "passes": report.passes,
    })
}

fn print_summary(shell: &Shell, job: &Job, features: &[&str], report: &Report) {
    let facts = &job.module.facts;
    let cpus = Vec::from_iter(job.cpus.iter().map(|cpu| cpu.name())).join(", ");
    let features = if features.is_empty() {
        "none".to_owned()
    } else {
        features.join(", ")
    };
    let overview = [
        (
            "file",
            format!("{} ({})", shown(&job.module.path), HumanBytes(facts.len)),
        ),
        ("sha256", facts.sha256.clone()),
        ("features", features),
        ("target", format!("{} ({cpus})", job.target)),
        (
            "functions",
            format!(
                "{} compiled, {} dropped",
                report.functions, report.dropped_functions
            ),
        ),
        ("code", HumanBytes(report.code_bytes as u64).to_string()),
    ];
    print_section(
        shell,
        job.name,
        overview.map(|(label, value)| (label.to_owned(), value)),
    );

    let imports = facts.interface.imports.iter();
    print_section(
        shell,
        "\nImports",
        imports.map(|it| (format!("{}.{}", it.module, it.name), it.ty.to_string())),
    );
    let exports = facts.interface.exports.iter();
    print_section(
        shell,
        "\nExports",
        exports.map(|it| {
            let remark = if is_kept(job, &it.name) {
                ""
            } else {
                " (dropped)"
            };
            (it.name.clone(), format!("{}{remark}", it.ty))
        }),
    );
    let rewrites =
        driver::pass_names().map(|pass| match job.module.options.disable.contains(pass) {
            true => (pass.to_owned(), "disabled".to_owned()),
            false => (
                pass.to_owned(),
                report.passes.get(pass).unwrap_or(&0).to_string(),
            ),
        });
    print_section(shell, "\nRewrites by pass", rewrites);
}

fn print_section(shell: &Shell, title: &str, rows: impl IntoIterator<Item = (String, String)>) {
    /// One long name should not push every other row aside.
    const WIDEST: usize = 48;
    let bold = anstyle::Style::new().bold();
    shell.print(format_args!("{bold}{title}{bold:#}"));
    let rows = Vec::from_iter(
        rows.into_iter()
            .map(|(label, value)| (printable(&label), printable(&value))),
    );
    let Some(width) = rows
        .iter()
        .map(|(label, _)| label.chars().count().min(WIDEST))
        .max()
    else {
        return shell.print("  none");
    };
    for (label, value) in rows {
        shell.print(format_args!("  {label:width$}  {value}"));
    }
}
