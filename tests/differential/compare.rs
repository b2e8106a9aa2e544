//! Runs cases natively in every configuration and on every CPU variant, against their oracle.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cargo_wasm_native::compiler::driver::{Library, Origin, Verified};
use cargo_wasm_native::options::Options;
use rayon::prelude::*;

use crate::case::{Call, Case, Oracle};
use crate::interpreter;
use crate::native::protocol::{Command, Reply};
use crate::native::{self, Platform, SharedObject};

/// Enough that the linker and the runner's start cost little beside the compiler.
const CASES_PER_LINK: u64 = 50;
const FAILURES_SHOWN: usize = 10;
const SEEDS_PER_PROGRESS_LINE: u64 = 5000;

#[derive(Default)]
pub struct Findings {
    /// Modules that every configuration ran as the oracle did.
    pub agreed: usize,
    /// Their calls that returned, and that trapped. Each counts once for all configurations.
    pub returns: usize,
    pub traps: usize,
    /// Modules that the oracle could not run, which were only compiled.
    pub unjudged: usize,
    /// How often each pass fired.
    pub rewrites: BTreeMap<String, u64>,
    /// How many functions of the baseline variant had each.
    pub origins: BTreeMap<Origin, u64>,
    pub verified: Verified,
    pub failures: Vec<String>,
}

impl Findings {
    fn merge(mut self, other: Self) -> Self {
        self.agreed += other.agreed;
        self.returns += other.returns;
        self.traps += other.traps;
        self.unjudged += other.unjudged;
        self.verified += other.verified;
        self.count_rewrites(&other.rewrites);
        self.count_origins(&other.origins);
        self.failures.extend(other.failures);
        self
    }

    fn count_rewrites(&mut self, rewrites: &BTreeMap<String, u64>) {
        for (pass, count) in rewrites {
            *self.rewrites.entry(pass.clone()).or_default() += count;
        }
    }

    fn count_origins(&mut self, origins: &BTreeMap<Origin, u64>) {
        for (origin, count) in origins {
            *self.origins.entry(*origin).or_default() += count;
        }
    }

    fn fail(&mut self, case: &Case, error: &anyhow::Error) {
        let file = keep(&case.name, &case.wasm);
        (self.failures).push(format!("{}: {error:#}", file.display()));
    }

    /// Fails on any disagreement, and if the cases hardly ran anything.
    pub fn verdict(&self) -> Result<()> {
        let shown = &self.failures[..self.failures.len().min(FAILURES_SHOWN)];
        ensure!(shown.is_empty(), "{}\n{self}", shown.join("\n"));
        ensure!(
            self.returns >= self.unjudged.max(1),
            "too little ran: {self}"
        );
        native::check_recompiled(self.verified)
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (agreed, failed, unjudged) = (self.agreed, self.failures.len(), self.unjudged);
        write!(
            f,
            "{agreed} modules agreed ({} calls returned, {} trapped), {failed} failed, \
             {unjudged} were only compiled; {}",
            self.returns, self.traps, self.verified
        )
    }
}

/// Saves a module that shows a fault.
pub fn keep(name: &str, wasm: &[u8]) -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.wasm"));
    std::fs::write(&file, wasm).expect("the target folder is writable");
    file
}

/// Compares the case that `generate` makes of each seed.
pub fn compare(
    platform: &Platform,
    seeds: Range<u64>,
    generate: impl Fn(u64) -> Case + Sync,
) -> Result<Findings> {
    platform.runner()?;
    let mut all = Findings::default();
    for round in pieces(seeds.clone(), SEEDS_PER_PROGRESS_LINE) {
        let batches: Vec<_> = pieces(round.clone(), CASES_PER_LINK).collect();
        let findings = native::on_compiler_threads(|| {
            (batches.into_par_iter())
                .map(|batch| compare_batch(platform, batch.map(&generate).collect()))
                .try_reduce(Findings::default, |all, more| Ok(all.merge(more)))
        })?;
        if round != seeds {
            findings.failures.iter().for_each(|it| eprintln!("{it}"));
        }
        all = all.merge(findings);
        if round != seeds {
            eprintln!("up to seed {}: {all}", round.end);
        }
    }
    Ok(all)
}

fn pieces(all: Range<u64>, length: u64) -> impl Iterator<Item = Range<u64>> {
    (all.clone().step_by(length as usize)).map(move |start| start..all.end.min(start + length))
}

/// A case that is ready to run.
struct Prepared {
    case: Case,
    libraries: Vec<Library>,
    /// For each configuration and variant in turn.
    sessions: Vec<Vec<Command>>,
    expected: Option<Vec<Reply>>,
}

fn compare_batch(platform: &Platform, cases: Vec<Case>) -> Result<Findings> {
    let (mut findings, mut ready) = (Findings::default(), Vec::new());
    for (number, case) in cases.into_iter().enumerate() {
        let symbols = (0..case.configurations.len()).map(|index| format!("case_{number}_{index}"));
        let symbols: Vec<_> = symbols.collect();
        let libraries = match compile(platform, &case, &symbols) {
            Ok(libraries) => libraries,
            Err(error) => {
                findings.fail(&case, &error);
                continue;
            }
        };
        for Library { report, .. } in &libraries {
            findings.count_rewrites(&report.passes);
            findings.count_origins(&report.baseline);
            findings.verified += report.verified;
            if report.verified.recompiled > 0 {
                keep(&format!("recompiled-{}", case.name), &case.wasm);
            }
        }
        let Some((calls, expected)) = consult_oracle(&case) else {
            findings.unjudged += 1;
            continue;
        };
        let session = |symbol: &String, cpu| {
            let mut commands = case.commands(symbol, &calls);
            commands.truncate(expected.as_ref().map_or(usize::MAX, Vec::len));
            commands.insert(0, Command::Store(cpu as u64));
            commands
        };
        let sessions = (symbols.iter())
            .flat_map(|symbol| platform.cpus.map(|cpu| session(symbol, cpu)))
            .collect();
        ready.push(Prepared {
            case,
            libraries,
            sessions,
            expected,
        });
    }
    if ready.is_empty() {
        return Ok(findings);
    }

    let libraries = ready.iter().flat_map(|prepared| &prepared.libraries);
    let linked = SharedObject::link(platform, libraries.map(|it| &it.archive[..]))?;
    let sessions: Vec<_> = ready.iter().flat_map(|it| it.sessions.clone()).collect();
    let mut replies = linked.run(&sessions)?.into_iter();
    for prepared in &ready {
        let replies: Vec<_> = replies.by_ref().take(prepared.sessions.len()).collect();
        match prepared.judge(platform, &replies) {
            Err(error) => findings.fail(&prepared.case, &error),
            Ok(()) => {
                findings.agreed += 1;
                for step in prepared.sessions[0].iter().zip(&replies[0]) {
                    match step {
                        (Command::Call(..), Reply::Values(_)) => findings.returns += 1,
                        (Command::Call(..), Reply::Trap(_)) => findings.traps += 1,
                        _ => {}
                    }
                }
            }
        }
    }
    Ok(findings)
}

fn compile(platform: &Platform, case: &Case, symbols: &[String]) -> Result<Vec<Library>> {
    let compile = |(options, symbol): (&Options, &String)| {
        native::compile(
            &case.wasm,
            options,
            &platform.target,
            &platform.cpus,
            symbol,
        )
        .with_context(|| describe(options))
    };
    case.configurations
        .iter()
        .zip(symbols)
        .map(compile)
        .collect()
}

/// The calls to make, and the replies to expect if they are known beforehand.
fn consult_oracle(case: &Case) -> Option<(Vec<Call>, Option<Vec<Reply>>)> {
    if case.oracle == Oracle::FirstConfiguration {
        return Some((case.calls.clone(), None));
    }
    let answer = catch_unwind(AssertUnwindSafe(|| interpreter::run(case)));
    match answer.unwrap_or_else(|_| Err(anyhow!("wasmi panicked"))) {
        Ok((calls, replies)) => (!replies.is_empty()).then_some((calls, Some(replies))),
        Err(error) => {
            eprintln!("{}: {error:#}", case.name);
            None
        }
    }
}

impl Prepared {
    fn judge(&self, platform: &Platform, replies: &[Vec<Reply>]) -> Result<()> {
        let expected = self.expected.as_deref().unwrap_or(&replies[0][1..]);
        // There is nothing to look at once instantiation has trapped.
        let expected = match expected {
            [Reply::Trap(_), ..] => &expected[..1],
            _ => expected,
        };
        let runs = (self.case.configurations.iter())
            .flat_map(|options| platform.cpus.map(|cpu| (options, cpu)));
        for ((options, cpu), (commands, replies)) in runs.zip(self.sessions.iter().zip(replies)) {
            let mut last_step = &commands[1];
            for ((command, reply), expected) in commands.iter().zip(replies).skip(1).zip(expected) {
                if let Command::Call(..) = command {
                    last_step = command;
                }
                ensure!(
                    reply == expected && matches!(reply, Reply::Values(_) | Reply::Trap(_)),
                    "{}, {}: at `{last_step}`, `{command}` gave `{reply}`, not `{expected}`",
                    describe(options),
                    cpu.name(),
                );
            }
        }
        Ok(())
    }
}

fn describe(options: &Options) -> String {
    let Options {
        bounds,
        exact,
        interruptible,
        is_async,
        mask_addresses,
        plainest,
        ..
    } = options;
    let disabled = options.disable.len();
    format!(
        "{bounds:?}, {disabled} passes off, exact {exact}, interruptible {interruptible}, async {is_async}, masked {mask_addresses}, plainest {plainest}"
    )
}
