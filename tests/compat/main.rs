//! What users made with each release keeps working with this tool.
//!
//! Each folder of `releases` is as its release left it, and never changes afterwards:
//!
//! | path | holds |
//! | --- | --- |
//! | `workspace/` | declarations, modules and profiles, a `guest` if any are built from source, and in `tests/api` a program on the API that was new |
//! | `registry/` | the npm packages that it declares, as `NAME-VERSION.tgz` |
//! | `vendored.tar.gz` | that workspace's vendored crates and its lock file |
//! | `commands.txt` | command lines, with their exit statuses and JSON messages |
//!
//! The crates are stored because only the release itself can make them again. [`record`] fills a
//! new folder in.

#[path = "../cross/mod.rs"]
mod cross_tools;
mod record;
mod release;
// The command line's tests use the rest of these two.
#[allow(dead_code)]
#[path = "../cli/scratch.rs"]
mod scratch;
#[allow(dead_code)]
#[path = "../cli/downloads/server.rs"]
mod server;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

use release::{FETCH, Release, TEST_THE_API};
use scratch::{HOST, Scratch};
use transcript::Transcript;

/// The program has passed on the stored crates, and today's tool has a part only in their build
/// scripts. So it is enough that each still links its own library, for every target.
fn stored_crates_link_their_own_libraries(release: &Release) {
    let scratch = release.vendored();
    let stored = contents(&scratch);
    for (path, index) in &stored {
        let Some(name) = path.strip_suffix("/lib/index.txt") else {
            continue;
        };
        let enter =
            format!(r#"cd wasm-native/{name}; export CARGO_MANIFEST_DIR="$PWD" OUT_DIR=../..;"#);
        scratch.succeeds(&format!(
            "{enter} rustc --edition 2024 -Ccodegen-units=1 build.rs -o ../../script"
        ));
        let libraries = str::from_utf8(index)
            .unwrap()
            .lines()
            .filter_map(|it| it.strip_prefix("library "));
        for library in libraries {
            let [target, symbol, ..] = Vec::from_iter(library.split(' '))[..] else {
                panic!("{path} has `{library}`");
            };
            let said = scratch
                .succeeds(&format!("{enter} TARGET={target} ../../script"))
                .stdout;
            let was_asked = !said.contains("WASM_NATIVE_TOOL");
            assert!(
                was_asked && said.contains(&format!("WASM_NATIVE_SYMBOL={symbol}\n")),
                "{name}:\n{said}"
            );
        }
    }
    assert!(
        contents(&scratch) == stored,
        "a build script changed a crate"
    );
}

fn the_program_passes_on_upgraded_crates(release: &Release) {
    let mut scratch = release.vendored();
    let stored = contents(&scratch);
    upgrade(&scratch);
    scratch.succeeds("cargo wasm-native --check");
    let upgraded = contents(&scratch);
    for path in stored.keys() {
        if path.ends_with("lib/index.txt") {
            let index = String::from_utf8_lossy(&upgraded[path]);
            let tool = concat!("tool ", env!("CARGO_PKG_VERSION"));
            assert!(index.lines().any(|line| line == tool), "{path}:\n{index}");
        }
        assert!(
            upgraded.contains_key(path) || !path.ends_with(".a"),
            "{path} is gone"
        );
    }
    scratch.use_programs(&[]);
    let report = scratch.succeeds(TEST_THE_API).stdout;
    assert!(report.contains("... ok\n"), "{report}");
}

/// So the program passes on these too.
fn new_crates_are_like_upgraded_ones(release: &Release) {
    let (mut new, upgraded) = (release.workspace(), release.vendored());
    release.use_compilers(&mut new);
    upgrade(&new);
    upgrade(&upgraded);
    let (new, upgraded) = (contents(&new), contents(&upgraded));
    for (path, text) in &upgraded {
        let Some((name, _)) = path.split_once("/src/") else {
            continue;
        };
        // Other compilers may number a guest's exports otherwise.
        let is_built = upgraded.contains_key(&format!("{name}/guest/{name}.wasm"));
        let is_alike = |new: &Vec<u8>| new == text || is_built && api(new) == api(text);
        assert!(new.get(path).is_some_and(is_alike), "{path} differs");
    }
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
fn upgrade(scratch: &Scratch) {
    scratch.succeeds(FETCH);
    scratch.succeeds("cargo wasm-native").omits("warning");
}

fn contents(scratch: &Scratch) -> BTreeMap<String, Vec<u8>> {
    let files = scratch.files("wasm-native").into_iter();
    BTreeMap::from_iter(files.map(|(path, (bytes, _))| (path.display().to_string(), bytes)))
}

fn api(code: &[u8]) -> BTreeSet<&str> {
    let lines = str::from_utf8(code).unwrap().lines().map(str::trim);
    lines
        .filter(|it| it.starts_with("pub ") || it.starts_with("fn "))
        .collect()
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
            stored_crates_link_their_own_libraries,
            the_program_passes_on_upgraded_crates,
            new_crates_are_like_upgraded_ones,
            profiles_are_used,
            commands_and_messages_stay
        ] {
            let release = Release::of(&version);
            let has_no_library = name.starts_with("the_program") && !release.has_library_for(&HOST);
            let lacks_compilers = name.starts_with("new")
                && release.has_guests()
                && ["C_GUESTS", "CROSS_RUST"]
                    .iter()
                    .any(|it| std::env::var_os(it).is_none());
            let trial = Trial::test(format!("{version}::{name}"), move || {
                check(&release);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(has_no_library || lacks_compilers));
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
