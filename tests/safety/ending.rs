//! How a scenario's process must end, and what it or a tool that watches it must print.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use libtest_mimic::Completion;
use wasmparser::{Operator, Payload};

use crate::guests;
use crate::native::platform::Means;

#[derive(Clone, Copy)]
pub enum Ending {
    Succeeds,
    /// It prints the offsets in a backtrace through the module `calls`.
    PrintsOffsets,
    Segfaults,
    OverflowsInRust,
    IsUnwoundByGdb,
    IsUnwoundByPerf,
}

/// The frames from the innermost guest function out to the host that called in.
const CHAIN: [&str; 4] = ["innermost", "guest::middle", "outermost", "scenarios::main"];

impl Ending {
    pub fn check(self, mut scenario: Command, means: Means) -> Result<Completion> {
        // Wine exits with the low byte of the exception's code.
        let death = |signal, exception: u32| match means {
            Means::Wine => (None, Some((exception & 0xff) as i32)),
            _ => (Some(signal), None),
        };
        match self {
            Self::Succeeds => print!("{}", stdout(&mut scenario)?),
            Self::PrintsOffsets => {
                let (printed, expected) = (stdout(&mut scenario)?, offsets()?);
                let expected = format!("{expected:?}\n");
                ensure!(printed == expected, "{printed} is not {expected}");
            }
            Self::Segfaults => dies(
                scenario,
                death(libc::SIGSEGV, 0xc000_0005),
                "about to fault",
            )?,
            Self::OverflowsInRust => dies(
                scenario,
                death(libc::SIGABRT, 0xc000_00fd),
                "has overflowed its stack",
            )?,
            Self::IsUnwoundByGdb => return gdb(&scenario),
            Self::IsUnwoundByPerf => return perf(&scenario),
        }
        Ok(Completion::Completed)
    }
}

fn describe(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    format!("{}\n{stderr}", output.status)
}

fn stdout(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", describe(&output));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn dies(
    mut scenario: Command,
    signal_and_code: (Option<i32>, Option<i32>),
    last_words: &str,
) -> Result<()> {
    let output = scenario.output()?;
    let told = describe(&output);
    let signal = cfg_select! {
        unix => { std::os::unix::process::ExitStatusExt::signal(&output.status) }
        _ => { None }
    };
    ensure!(
        (signal, output.status.code()) == signal_and_code && told.contains(last_words),
        "expected {signal_and_code:?} after {last_words:?}, but got {told}"
    );
    Ok(())
}

/// Where `calls` divides and makes its indirect calls, innermost first.
fn offsets() -> Result<Vec<u64>> {
    let guests = guests::written()?;
    let (_, wasm) = (guests.iter().find(|(name, _)| name == "calls")).context("no such guest")?;
    let mut offsets = Vec::new();
    for payload in wasmparser::Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            for operator in body.get_operators_reader()?.into_iter_with_offsets() {
                if let (Operator::CallIndirect { .. } | Operator::I32DivU, offset) = operator? {
                    offsets.insert(0, offset);
                }
            }
        }
    }
    Ok(offsets)
}

fn shows_chain(backtrace: &str) -> bool {
    let mut lines = backtrace.lines();
    (CHAIN.iter()).all(|name| lines.any(|line| line.contains(name)))
}

fn watching(tool: &str, arguments: &[&str], scenario: &Command) -> Command {
    let mut command = Command::new(tool);
    command.args(arguments).arg(scenario.get_program());
    command.args(scenario.get_args());
    command.env_remove("DEBUGINFOD_URLS");
    command
}

fn gdb(scenario: &Command) -> Result<Completion> {
    const RUN: [&str; 7] = ["-nx", "-batch", "-ex", "run", "-ex", "backtrace", "--args"];
    let trial = stdout(watching("gdb", &RUN, &Command::new("sh")).args(["-c", "kill -ABRT $$"]));
    if !trial.is_ok_and(|printed| printed.contains("SIGABRT")) {
        return Ok(Completion::ignored_with("gdb is missing or may not trace"));
    }
    let printed = stdout(&mut watching("gdb", &RUN, scenario))?;
    ensure!(shows_chain(&printed), "no {CHAIN:?} in\n{printed}");
    Ok(Completion::Completed)
}

fn perf(scenario: &Command) -> Result<Completion> {
    let folder = tempfile::tempdir()?;
    let record = |program: &Command| {
        let arguments = "record -o samples --no-buildid-cache --no-bpf-event -e cpu-clock:u -F 100 \
             --call-graph dwarf --";
        let arguments: Vec<_> = arguments.split(' ').collect();
        stdout(watching("perf", &arguments, program).current_dir(&folder))
    };
    if record(&Command::new("true")).is_err() {
        return Ok(Completion::ignored_with(
            "perf is missing or may not sample",
        ));
    }
    record(scenario)?;
    let mut script = Command::new("perf");
    script
        .args(["script", "-i", "samples", "--no-inline"])
        .current_dir(&folder);
    let printed = stdout(script.env_remove("DEBUGINFOD_URLS"))?;
    let in_guest: Vec<_> = (printed.split("\n\n"))
        .filter(|sample| sample.contains(CHAIN[0]))
        .collect();
    ensure!(!in_guest.is_empty(), "no sample names a guest:\n{printed}");
    let unwound = in_guest.iter().filter(|sample| shows_chain(sample)).count();
    // One may fall in a prologue or an epilogue.
    ensure!(
        unwound + 1 >= in_guest.len().max(2),
        "no {CHAIN:?} in\n{}",
        in_guest[0]
    );
    Ok(Completion::Completed)
}
