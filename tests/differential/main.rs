//! Seeded random modules, run natively and by an independent engine: see docs/testing.md.
//!
//! A generator turns a seed into a [`case::Case`], and [`compare::compare`] does the rest.

mod baseline;
mod case;
mod compare;
mod damage;
mod fuel;
mod interpreter;
mod loops_and_checks;
#[path = "../native/mod.rs"]
mod native;
mod self_check;
mod shapes;
mod smith;

use std::env;
use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use cargo_wasm_native::compiler::driver::{self, Origin};
use cargo_wasm_native::target::Arch;
use libtest_mimic::{Arguments, Trial};

use case::Oracle;
use native::Platform;

type Test = fn(&Platform, &Effort) -> Result<()>;

const TESTS: &[(&str, Test)] = &[
    ("shapes::passes", run_shapes),
    ("shapes::kernels", run_kernels),
    ("baseline::wasmi", run_baseline),
    ("self_check", |platform, _| self_check::run(platform)),
    ("smith::wasmi", |platform, effort| {
        run_smith(platform, effort.seeds(300), effort.rotates, Oracle::Wasmi)
    }),
    ("smith::proposals", |platform, effort| {
        run_smith(
            platform,
            effort.seeds(100),
            false,
            Oracle::FirstConfiguration,
        )
    }),
    ("loops-and-checks::wasmi", |platform, effort| {
        run_loops_and_checks(platform, effort.seeds(60), Oracle::Wasmi)
    }),
    ("loops-and-checks::exceptions", |platform, effort| {
        run_loops_and_checks(platform, effort.seeds(20), Oracle::FirstConfiguration)
    }),
    ("fuel::everywhere", |platform, effort| {
        fuel::is_the_same_everywhere(platform, effort.seeds(60))
    }),
    ("fuel::instructions", |platform, effort| {
        fuel::counts_instructions(platform, effort.seeds(50))
    }),
    ("damage::mutated", |platform, effort| {
        damage::mutated(platform, effort.seeds(200))
    }),
    ("damage::truncated", |platform, _| {
        damage::truncated(platform)
    }),
];

/// How much the environment asks for.
struct Effort {
    seeds: Option<Range<u64>>,
    /// Each module gets one of its configurations, and the next module the next.
    rotates: bool,
}

impl Effort {
    fn from_env() -> Result<Self> {
        let parse = |text: String| {
            let (start, end) = text.split_once("..")?;
            Some(start.parse().ok()?..end.parse().ok()?)
        };
        let seeds = (env::var("FUZZ_SEEDS").ok())
            .map(|text| parse(text).context("FUZZ_SEEDS must be a range, such as 0..1000"));
        Ok(Self {
            seeds: seeds.transpose()?,
            rotates: env::var_os("FUZZ_ROTATE").is_some(),
        })
    }

    fn seeds(&self, quick: u64) -> Range<u64> {
        self.seeds.clone().unwrap_or(0..quick)
    }
}

fn run_smith(platform: &Platform, seeds: Range<u64>, rotates: bool, oracle: Oracle) -> Result<()> {
    let findings = compare::compare(platform, seeds, |seed| {
        let mut case = smith::case(seed, oracle);
        if rotates {
            let turn = seed as usize % case.configurations.len();
            case.configurations = vec![case.configurations.swap_remove(turn)];
        }
        case
    })?;
    println!("{findings}");
    findings.verdict()
}

fn run_loops_and_checks(platform: &Platform, seeds: Range<u64>, oracle: Oracle) -> Result<()> {
    let findings = compare::compare(platform, seeds, |seed| loops_and_checks::case(seed, oracle))?;
    println!("{findings}");
    findings.verdict()
}

fn run_baseline(platform: &Platform, effort: &Effort) -> Result<()> {
    let findings = compare::compare(platform, effort.seeds(30), baseline::case)?;
    println!("{findings}; origins: {:?}", findings.origins);
    findings.verdict()?;
    let count = |origin| findings.origins.get(&origin).copied().unwrap_or(0);
    ensure!(
        platform.target.arch() != Arch::X86_64
            || count(Origin::Rewritten) > 2 * count(Origin::Lowered),
        "too few functions were rewritten"
    );
    ensure!(
        count(Origin::Compiled) == 0,
        "some were compiled from the start"
    );
    Ok(())
}

fn run_shapes(platform: &Platform, effort: &Effort) -> Result<()> {
    let findings = compare::compare(platform, effort.seeds(80), shapes::case)?;
    println!("{findings}; rewrites: {:?}", findings.rewrites);
    findings.verdict()?;
    ensure!(findings.unjudged == 0, "wasmi must run every module");
    let idle = |name: &&str| findings.rewrites.get(*name).is_none_or(|count| *count == 0);
    let is_x86 = platform.target.arch() == Arch::X86_64;
    let applying = driver::PASSES
        .iter()
        .filter(|pass| is_x86 || !(pass.works_on_machine_code() || pass.name == "widen"));
    let idle: Vec<_> = applying.map(|pass| pass.name).filter(idle).collect();
    ensure!(idle.is_empty(), "no generated shape made {idle:?} fire");
    Ok(())
}

fn run_kernels(platform: &Platform, effort: &Effort) -> Result<()> {
    let seeds = effort.seeds(100);
    let modules = seeds.end - seeds.start;
    let findings = compare::compare(platform, seeds, shapes::kernels)?;
    let widened = findings.rewrites.get("widen").copied().unwrap_or(0);
    println!("{findings}; {widened} blocks widened");
    findings.verdict()?;
    ensure!(findings.unjudged == 0, "wasmi must run every module");
    let is_x86 = platform.target.arch() == Arch::X86_64;
    ensure!(
        !is_x86 || widened >= 20 * modules,
        "`widen` took only {widened} blocks"
    );
    Ok(())
}

fn main() -> Result<ExitCode> {
    let shared: &_ = Box::leak(Box::new((Platform::from_env()?, Effort::from_env()?)));
    let trials = TESTS.iter().map(|(name, test)| {
        Trial::test(*name, move || {
            test(&shared.0, &shared.1).map_err(|error| format!("{error:#}").into())
        })
    });
    Ok(libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code())
}
