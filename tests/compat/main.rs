//! What users made with each release keeps working with this tool.
//!
//! Each folder of `releases` is as its release left it, and never changes afterwards:
//!
//! | path | holds |
//! | --- | --- |
//! | `workspace/` | declarations, modules and profiles, and in `tests/api` a program on the whole API |
//! | `vendored.tar.gz` | that workspace's vendored crates and its lock file |
//! | `commands.txt` | command lines, with their exit statuses and JSON messages |
//!
//! The crates are stored because only the release itself can make them again. [`record`] fills a
//! new folder in.

#[path = "../cross/mod.rs"]
mod cross_tools;
mod record;
mod release;
// The command line's tests use the rest of it.
#[allow(dead_code)]
#[path = "../cli/scratch.rs"]
mod scratch;
mod transcript;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

use release::{Release, TEST_THE_API};
use scratch::{HOST, Scratch, TOOL};
use transcript::Transcript;

fn the_program_passes_on_new_crates(release: &Release) {
    let scratch = release.workspace();
    scratch.succeeds("cargo wasm-native").omits("warning");
    passes_its_tests(&scratch);
}

fn vendored_crates_work_and_are_upgraded(release: &Release) {
    let mut scratch = release.vendored();
    let stored = contents(&scratch);
    scratch.use_programs(&[]);
    passes_its_tests(&scratch);

    // Cargo would not run the build scripts again just because the tool has appeared.
    scratch.use_programs(&[Path::new(TOOL).parent().unwrap()]);
    scratch.succeeds("touch wasm-native/*/build.rs");
    passes_its_tests(&scratch);
    assert!(contents(&scratch) == stored, "plain Cargo changed a crate");

    scratch.succeeds("cargo wasm-native").omits("warning");
    scratch.succeeds("cargo wasm-native --check");
    let upgraded = contents(&scratch);
    for (path, _) in &stored {
        let now = upgraded.iter().find(|(other, _)| other == path);
        if path.ends_with("lib/index.txt") {
            let index = String::from_utf8_lossy(&now.expect(path).1);
            let tool = concat!("tool ", env!("CARGO_PKG_VERSION"));
            assert!(index.lines().any(|line| line == tool), "{path}:\n{index}");
        }
        assert!(now.is_some() || !path.ends_with(".a"), "{path} is gone");
    }
    scratch.use_programs(&[]);
    passes_its_tests(&scratch);
}

fn profiles_are_used(release: &Release) {
    let scratch = release.workspace();
    let rewrites = |name: &str| {
        let inspect = format!("cargo wasm-native inspect {name} --message-format json");
        let outcome = scratch.succeeds(&inspect);
        let message: Value = serde_json::from_str(&outcome.omits("warning").stdout).unwrap();
        message["passes"]["profile"].as_u64().unwrap()
    };
    let mut profiles = Vec::from_iter(scratch.files("wasm").into_keys());
    profiles.retain(|path| path.extension().is_some_and(|it| it == "profile"));
    assert!(!profiles.is_empty());
    for profile in profiles {
        let name = profile.file_prefix().unwrap().to_str().unwrap();
        assert_ne!(rewrites(name), 0, "{name}");
        fs::remove_file(scratch.path("wasm").join(&profile)).unwrap();
        assert_eq!(rewrites(name), 0, "{name}");
    }
}

fn commands_and_messages_stay(release: &Release) {
    let stored = Transcript::read(&release.commands());
    let lost = stored.lost_in(&stored.replay(&release.workspace()));
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}

#[track_caller]
fn passes_its_tests(scratch: &Scratch) {
    let report = scratch.succeeds(TEST_THE_API).stdout;
    assert!(report.contains("... ok\n"), "{report}");
}

fn contents(scratch: &Scratch) -> Vec<(String, Vec<u8>)> {
    let files = scratch.files("wasm-native").into_iter();
    Vec::from_iter(files.map(|(path, (bytes, _))| (path.display().to_string(), bytes)))
}

macro_rules! named {
    ($($check:ident),*) => { [$((stringify!($check), $check as fn(&Release))),*] };
}

fn main() -> ExitCode {
    if let Some(tool) = std::env::var_os("RECORD_WITH") {
        record::record(Path::new(&tool));
        return ExitCode::SUCCESS;
    }
    let mut trials = vec![Trial::test("a_lost_key_is_noticed", || {
        transcript::a_lost_key_is_noticed();
        Ok(())
    })];
    for version in Release::versions() {
        for (name, check) in named![
            the_program_passes_on_new_crates,
            vendored_crates_work_and_are_upgraded,
            profiles_are_used,
            commands_and_messages_stay
        ] {
            let release = Release::of(&version);
            let has_no_library =
                name.starts_with("vendored") && !record::TARGETS.contains(&&**HOST);
            let trial = Trial::test(format!("{version}::{name}"), move || {
                check(&release);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(has_no_library));
        }
    }
    if cfg!(windows) {
        // Their commands are written for a POSIX shell.
        trials = Vec::from_iter(trials.into_iter().map(|it| it.with_ignored_flag(true)));
    }
    let mut arguments = Arguments::from_args();
    // They share a target directory and their packages' names, so Cargo tells their builds apart
    // only because each one's files are newer than the last one's output.
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials).exit_code()
}
