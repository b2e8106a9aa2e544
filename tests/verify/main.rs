//! The verifier proves what the compiler makes, and refuses it once damaged: see docs/verifier.md.

#[path = "../spec/folded_try.rs"]
mod folded_try;
mod intervals;
mod listing;
mod modules;
mod mutants;
#[allow(unused_imports)]
#[path = "../native/mod.rs"]
mod native;
mod plainest;
mod survey;

use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};

type Test = fn() -> Result<()>;

const TESTS: &[(&str, Test)] = &[
    ("proves_what_was_compiled", survey::run),
    ("every_plainest_check_is_proved", plainest::run),
    ("refuses_mutants", mutants::run),
];

fn main() -> ExitCode {
    let trials = TESTS.iter().map(|&(name, test)| {
        Trial::test(name, move || {
            native::on_compiler_threads(test).map_err(|error| format!("{error:#}").into())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
