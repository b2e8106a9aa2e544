//! Runs one script on every CPU variant.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use cargo_wasm_native::compiler::driver::Verified;
use cargo_wasm_native::options::{Bounds, Options};
use cargo_wasm_native::wasm;
use rayon::prelude::*;

use crate::native::protocol::{Command, Reply};
use crate::native::{self, NotCompiled, Platform, SharedObject};
use crate::plan::{self, Check, Plan};
use crate::skip::Skip;

/// An assertion counts once, and passes only if it holds on every variant.
#[derive(Default)]
pub struct Outcome {
    pub passed: usize,
    pub failures: Vec<String>,
    pub skipped: BTreeMap<Skip, usize>,
    pub verified: Verified,
}

/// How every module is compiled.
#[derive(Clone, Default)]
pub struct Settings {
    options: Options,
    makes_up_profile: bool,
}

impl Settings {
    /// Adds what the words of `WAST_OPTIONS` ask for.
    pub fn with(mut self, words: &str) -> Result<Self> {
        for word in words.split_terminator(',') {
            match word {
                "no-passes" => self.options = native::without_passes(self.options),
                "explicit" => self.options.bounds = Bounds::Explicit,
                "interruptible" => self.options.interruptible = true,
                "async" => self.options.is_async = true,
                "fuel" => self.options.fuel = true,
                "masked" => self.options.mask_addresses = true,
                "outline" => self.options.outline_eagerly = true,
                "plainest" => self.options.plainest = true,
                "exact" => self.options.exact = true,
                "profile" => self.makes_up_profile = true,
                _ => bail!(
                    "WAST_OPTIONS has `{word}`; it takes no-passes, explicit, interruptible, \
                     async, fuel, masked, outline, plainest, exact and profile, with commas between"
                ),
            }
        }
        Ok(self)
    }

    fn options(&self, file: &[u8], seed: u64) -> Options {
        let binary = self.makes_up_profile.then(|| wasm::to_binary(file).ok());
        Options {
            profile: (binary.flatten()).map(|binary| native::made_up_profile(&binary, seed)),
            ..self.options.clone()
        }
    }
}

pub fn run(path: &Path, platform: &Platform, settings: &Settings) -> Result<Outcome> {
    let plan = plan::read(path)?;
    let settings = settings.clone().with(&plan.options)?;
    let compile = |(index, file): (usize, &Vec<u8>)| {
        let (symbol, options) = (plan::symbol(index), settings.options(file, index as u64));
        native::compile(file, &options, &platform.target, &platform.cpus, &symbol)
    };
    let libraries: Vec<_> =
        native::on_compiler_threads(|| plan.modules.par_iter().enumerate().map(compile).collect());
    let all_compiled = plan.steps.iter().all(|step| match step.check {
        Check::Compiles(module) => libraries[module].is_ok(),
        _ => true,
    });
    let archives: Vec<_> = libraries
        .iter()
        .flatten()
        .map(|it| &it.archive[..])
        .collect();
    let mut replies = match all_compiled && !archives.is_empty() {
        true => execute(&plan, platform, archives)?,
        false => Vec::new(),
    };

    let mut outcome = Outcome::default();
    for library in libraries.iter().flatten() {
        outcome.verified += library.report.verified;
    }
    for step in &plan.steps {
        let failure = match &step.check {
            Check::Skipped(skip) => {
                *outcome.skipped.entry(*skip).or_default() += 1;
                continue;
            }
            Check::Compiles(module) => libraries[*module].as_ref().err().map(ToString::to_string),
            Check::IsRefused(module) => match &libraries[*module] {
                Ok(_) => Some("the module was accepted".into()),
                Err(NotCompiled::Refused(_)) => None,
                Err(bug) => Some(bug.to_string()),
            },
            Check::Runs(..) if !all_compiled => Some("not run".into()),
            Check::Runs(command, expectation) => {
                let own: Vec<_> = (replies.iter_mut())
                    .map(|replies| replies.next().expect("each command has a reply"))
                    .collect();
                let mut own = platform.cpus.iter().zip(own);
                own.find(|(_, reply)| !expectation.is_met_by(reply))
                    .map(|(cpu, reply)| {
                        let cpu = cpu.name();
                        format!("`{command}` on {cpu} gave `{reply}`, not {expectation:x?}")
                    })
            }
        };
        match failure {
            Some(why) => {
                (outcome.failures).push(format!("{}:{}: {why}", path.display(), step.line))
            }
            None => outcome.passed += usize::from(step.is_assertion),
        }
    }
    Ok(outcome)
}

/// The replies to the plan's commands, for each variant.
fn execute(
    plan: &Plan,
    platform: &Platform,
    archives: Vec<&[u8]>,
) -> Result<Vec<impl Iterator<Item = Reply> + use<>>> {
    let sessions = platform.cpus.map(|cpu| {
        let commands = plan.steps.iter().filter_map(|step| match &step.check {
            Check::Runs(command, _) => Some(command.clone()),
            _ => None,
        });
        let store = Command::Store(cpu as u64);
        [store].into_iter().chain(commands).collect()
    });
    let replies = SharedObject::link(platform, archives)?.run(&sessions)?;
    Ok((replies.into_iter())
        .map(|replies| replies.into_iter().skip(1))
        .collect())
}
