//! Runs one script on every CPU variant.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use cargo_wasm_native::options::{Bounds, Options};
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
}

/// Adds what the words of `WAST_OPTIONS` ask for.
pub fn with_options(mut options: Options, words: &str) -> Result<Options> {
    for word in words.split_terminator(',') {
        match word {
            "no-passes" => options = native::without_passes(options),
            "explicit" => options.bounds = Bounds::Explicit,
            "interruptible" => options.interruptible = true,
            "outline" => options.outline_eagerly = true,
            "exact" => options.exact = true,
            _ => bail!(
                "WAST_OPTIONS has `{word}`; it takes no-passes, explicit, interruptible, \
                 outline and exact, with commas between"
            ),
        }
    }
    Ok(options)
}

pub fn run(path: &Path, platform: &Platform, options: &Options) -> Result<Outcome> {
    let plan = plan::read(path)?;
    let options = &with_options(options.clone(), &plan.options)?;
    let compile = |(index, file): (usize, &Vec<u8>)| {
        let symbol = plan::symbol(index);
        native::compile(file, options, &platform.target, &platform.cpus, &symbol)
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
