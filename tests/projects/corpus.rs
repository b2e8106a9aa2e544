//! The jobs in `tests/corpus/jobs`. Each is a program, `main.rs`, that must print `expected.txt`,
//! and the `declaration.toml` of its module. The selected jobs are built as one package.
//! Each module must also take the fallbacks that `tests/corpus/fallbacks.toml` lists, and no other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use cargo_wasm_native::compiler::lower::Fallback::{self, *};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::CHECKOUT;
use crate::workspace::Workspace;

/// These take minutes to compile, so they run only on request and for one CPU variant.
const SLOW: &[&str] = &[
    "esbuild-wasi",
    "nextpnr-ice40",
    "tesseract-relaxed",
    "wllama",
    "yosys",
];

pub const PACKAGE: &str = r#"
[workspace]

[package]
name = "jobs"
edition = "2024"

[lib]
path = "support.rs"

[lints.rust]
unsafe_code = "forbid"
warnings = "deny"

[dependencies]
sha2 = { version = "0.11", default-features = false }
"#;

/// The real `extism` would bring a whole engine with it, so a package of that name holds its file.
const EXTISM: &str = "[package]\nname = \"extism\"\nedition = \"2024\"\n";

fn sources() -> PathBuf {
    Path::new(CHECKOUT).join("tests/corpus")
}

pub fn folder() -> Result<PathBuf, Failed> {
    let folder =
        env::var_os("CORPUS").ok_or("set CORPUS to a folder that tests/corpus/fetch filled")?;
    Ok(fs::canonicalize(folder)?)
}

/// A trial for each folder in `folder`. Those that will run share one package, which `package` writes.
pub fn jobs(
    arguments: &Arguments,
    (suite, folder): (&'static str, &Path),
    is_ignored: impl Fn(&str) -> bool,
    package: fn(&str, &[String]) -> Result<Workspace, Failed>,
    run: fn(&Workspace, &str) -> Result<(), Failed>,
) -> Vec<Trial> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let jobs: BTreeSet<String> = (entries.filter(|entry| entry.path().is_dir()))
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    let trial = |job: &str, body: Box<dyn FnOnce() -> Result<(), Failed> + Send>| {
        Trial::test(format!("{suite}::{job}"), body).with_ignored_flag(is_ignored(job))
    };
    let will_run = |job: &&String| {
        let trial = trial(job, Box::new(|| Ok(())));
        !arguments.is_filtered_out(&trial) && !arguments.is_ignored(&trial)
    };
    let selected: Vec<String> = jobs.iter().filter(will_run).cloned().collect();
    let shared = Arc::new((selected, OnceLock::new()));
    Vec::from_iter(jobs.iter().map(|job| {
        let (shared, name) = (shared.clone(), job.clone());
        let body = move || {
            let (selected, built) = &*shared;
            let built = built.get_or_init(|| {
                let package = package(suite, selected)?;
                package.run(&[]).map(|_| package)
            });
            run(built.as_ref().map_err(Failed::clone)?, &name)
        };
        trial(job, Box::new(body))
    }))
}

pub fn trials(arguments: &Arguments, no_corpus: bool) -> Vec<Trial> {
    let is_ignored = |job: &str| no_corpus || SLOW.contains(&job);
    let folder = sources().join("jobs");
    let mut trials = jobs(arguments, ("corpus", &folder), is_ignored, package, run);
    trials.push(Trial::test(
        "corpus::every_module_has_a_job",
        every_module_has_a_job,
    ));
    trials.push(
        Trial::test(
            "corpus::largest_links_for_aarch64",
            largest_links_for_aarch64,
        )
        .with_ignored_flag(true),
    );
    trials
}

/// The declarations that a job needs. `lua-files` uses those of `lua`.
fn declaration_file(job: &str) -> PathBuf {
    let owner = job.strip_suffix("-files").unwrap_or(job);
    sources().join("jobs").join(owner).join("declaration.toml")
}

fn package(name: &str, jobs: &[String]) -> Result<Workspace, Failed> {
    let (package, corpus) = (Workspace::new(name)?, folder()?);
    package.copy(&sources(), ".")?;
    let link = package.root.join("corpus");
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(&corpus, link)?;
    #[cfg(windows)]
    std::os::windows::fs::symlink_dir(&corpus, link)?;

    package.write("extism/Cargo.toml", EXTISM)?;
    package.write("extism/src/lib.rs", "")?;
    if jobs.iter().any(|job| job == "extism-kernel") {
        package.write(
            "extism/src/extism-runtime.wasm",
            fs::read(corpus.join("extism-kernel.wasm"))?,
        )?;
    }

    let (mut manifest, mut declared) = (PACKAGE.to_owned(), BTreeSet::new());
    manifest += "extism = { path = \"extism\" }\n";
    for job in jobs {
        manifest += &format!("\n[[bin]]\nname = \"{job}\"\npath = \"jobs/{job}/main.rs\"\n\n");
        if declared.insert(declaration_file(job)) {
            manifest += &fs::read_to_string(declaration_file(job))?;
        }
        if SLOW.contains(&job.as_str()) {
            manifest += &format!("cpu = [{:?}, \"armv8-a\"]\n", best_x86_64());
        }
    }
    package.write("Cargo.toml", manifest)?;
    Ok(package)
}

pub fn best_x86_64() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return "x86-64-v3";
    }
    "x86-64"
}

/// Runs a job in a fresh copy of its folder, which it may write to.
fn run(package: &Workspace, job: &str) -> Result<(), Failed> {
    let source = sources().join("jobs").join(job);
    let folder = tempfile::tempdir_in(&package.root)?;
    package.copy(&source, folder.path())?;
    let output = package.run_in(folder.path(), &["run", "--bin", job])?;
    let expected = snapbox::Data::text(fs::read_to_string(source.join("expected.txt"))?);
    snapbox::assert_data_eq!(output, expected.raw());
    let declarations: toml::Table = fs::read_to_string(declaration_file(job))?.parse()?;
    let modules = declarations["package"]["metadata"]["wasm-native"]["dependencies"].as_table();
    (modules.unwrap().keys()).try_for_each(|module| check_fallbacks(package, module))
}

/// The library that the job ran with is in the cache, and its report with it.
fn check_fallbacks(package: &Workspace, module: &str) -> Result<(), Failed> {
    let output = package.run(&["inspect", module, "--message-format", "json"])?;
    let report: serde_json::Value = serde_json::from_str(&output)?;
    let taken = serde_json::from_value(report["fallbacks"].clone())?;
    let table = fs::read_to_string(sources().join("fallbacks.toml"))?;
    let listed = toml::from_str::<BTreeMap<String, _>>(&table)?.remove(module);
    let is_known = |it| {
        report["cpus"][0] == "x86-64-v3"
            || matches!(it, LocalsInFrame | Unoptimized | SpliceMismatch)
    };
    let known = |mut counts: BTreeMap<Fallback, u64>| {
        counts.retain(|fallback, count| *count > 0 && is_known(*fallback));
        counts
    };
    assert_eq!(
        Some(known(taken)),
        listed.map(known),
        "{module}'s fallbacks, and its row"
    );
    Ok(())
}

fn every_module_has_a_job() -> Result<(), Failed> {
    let mut declarations = String::new();
    for entry in fs::read_dir(sources().join("jobs"))? {
        declarations +=
            &fs::read_to_string(declaration_file(&entry?.file_name().to_string_lossy()))?;
    }
    let table = fs::read_to_string(sources().join("modules.tsv"))?;
    let rows = table.lines().filter(|row| row.contains(".wasm\t"));
    let names: Vec<&str> = rows.filter_map(|row| row.split('\t').next()).collect();
    assert!(names.contains(&"yosys"));
    for name in names {
        assert!(
            declarations.contains(&format!(".dependencies.{name}]")),
            "{name} has no job"
        );
    }
    Ok(())
}

/// Its code is too large for a branch to cross.
fn largest_links_for_aarch64() -> Result<(), Failed> {
    let rust =
        env::var_os("CROSS_RUST").ok_or("set CROSS_RUST to a Rust that can build for aarch64")?;
    let mut package = package("corpus-aarch64", &["yosys".into()])?;
    package.toolchain = Path::new(&rust).join("bin");
    package
        .run(&["build", "--target", "aarch64-unknown-linux-gnu"])
        .map(drop)
}
