//! Runs `.wast` scripts through the compiler, the linker and the runtime: see docs/testing.md.

mod component;
mod expectation;
mod folded_try;
#[path = "../native/mod.rs"]
mod native;
mod plan;
mod script;
mod skip;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use cargo_wasm_native::compiler::driver::Verified;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use native::Platform;
use script::{Outcome, Settings};
use skip::Skip;

const FAILURES_SHOWN: usize = 12;

struct Suite {
    platform: Platform,
    settings: Settings,
    outcomes: Mutex<BTreeMap<String, Outcome>>,
}

fn main() -> Result<ExitCode> {
    let words = env::var("WAST_OPTIONS").unwrap_or_default();
    let suite = Arc::new(Suite {
        platform: Platform::from_env()?,
        settings: Settings::default().with(&words)?,
        outcomes: Mutex::default(),
    });
    let trials = scripts()?.into_iter().map(|(name, path)| {
        let suite = suite.clone();
        Trial::ignorable_test(name.clone(), move || suite.run(name, &path))
    });
    let mut trials: Vec<_> = trials.collect();
    if env::var_os("WAST").is_none() {
        let suite = suite.clone();
        trials.push(Trial::test("wrong_assertions_fail", move || {
            suite.check_itself()
        }));
    }
    let arguments = Arguments::from_args();
    let conclusion = libtest_mimic::run(&arguments, trials);
    if !arguments.list {
        native::check_recompiled(suite.summarize())?;
    }
    Ok(conclusion.exit_code())
}

/// Each script with its name, which starts at the folder that `WAST` gave.
fn scripts() -> Result<Vec<(String, PathBuf)>> {
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts");
    let roots = env::var_os("WAST").filter(|roots| !roots.is_empty());
    let mut scripts = Vec::new();
    for root in env::split_paths(&roots.unwrap_or(own.into())) {
        let root = (root.canonicalize()).with_context(|| format!("WAST names {root:?}"))?;
        let found_before = scripts.len();
        for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|it| it == "wast") {
                let name = path.strip_prefix(root.parent().unwrap_or(&root))?;
                scripts.push((name.display().to_string(), path));
            }
        }
        ensure!(scripts.len() > found_before, "{root:?} has no .wast file");
    }
    Ok(scripts)
}

impl Suite {
    fn run(&self, name: String, path: &Path) -> Result<Completion, Failed> {
        let outcome = script::run(path, &self.platform, &self.settings);
        let outcome = outcome.unwrap_or_else(|error| Outcome {
            failures: vec![format!("{}: {error:#}", path.display())],
            ..Outcome::default()
        });
        let verdict = match outcome.failures.len() {
            0 if outcome.passed == 0 && outcome.skipped.contains_key(&Skip::Gc) => {
                Ok(Completion::ignored_with("needs gc"))
            }
            0 => Ok(Completion::Completed),
            count => {
                let shown = outcome.failures[..count.min(FAILURES_SHOWN)].join("\n");
                Err(format!("{shown}\n{count} failed in this script").into())
            }
        };
        self.outcomes.lock().unwrap().insert(name, outcome);
        verdict
    }

    fn check_itself(&self) -> Result<(), Failed> {
        let path = Path::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/spec/wrong.wast"
        ));
        let assertions = std::fs::read_to_string(path)?.matches("(assert_").count();
        let outcome = script::run(path, &self.platform, &self.settings)?;
        assert_eq!((outcome.passed, outcome.failures.len()), (0, assertions));
        Ok(())
    }

    fn summarize(&self) -> Verified {
        let mut verified = Verified::default();
        let (mut passed, mut failed, mut skipped) = (0, 0, 0);
        for (name, outcome) in self.outcomes.lock().unwrap().iter() {
            verified += outcome.verified;
            passed += outcome.passed;
            failed += outcome.failures.len();
            for (skip, count) in &outcome.skipped {
                skipped += count;
                match skip {
                    Skip::Gc => println!("{name}: skipped {count} (needs gc)"),
                    Skip::Gated => println!("{name}: skipped {count} (needs a gated feature)"),
                    Skip::Outlawed(line, rule) => {
                        println!("{name}:{line}: skipped {count} (the validator forbids {rule})");
                    }
                    Skip::Superseded(line, rule) => {
                        println!("{name}:{line}: skipped {count} (the standard allows {rule})");
                    }
                }
            }
        }
        println!("{verified}");
        println!("{passed} passed, {failed} failed, {skipped} skipped");
        verified
    }
}
