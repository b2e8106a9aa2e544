//! The jobs in `tests/corpus/npm`. Each declares a published package, and its `main.rs` must print
//! what its `node.mjs` prints under Node, which is `expected.txt`.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};

use crate::workspace::Workspace;
use crate::{CHECKOUT, corpus};

/// The others run only on request. These are small, and between them have each kind of glue.
const QUICK: &[&str] = &[
    "brotli",
    "bz2",
    "distance",
    "justified",
    "manifold",
    "planegcs",
    "png",
    "quickjs",
    "webp",
    "zstd",
];

fn sources() -> PathBuf {
    Path::new(CHECKOUT).join("tests/corpus/npm")
}

pub fn trials(arguments: &Arguments, no_corpus: bool) -> Vec<Trial> {
    let is_ignored = |job: &str| no_corpus || !QUICK.contains(&job);
    corpus::jobs(arguments, ("npm", &sources()), is_ignored, package, run)
}

fn package(name: &str, jobs: &[String]) -> Result<Workspace, Failed> {
    let package = Workspace::new(name)?;
    package.copy(&sources(), ".")?;
    let mut manifest = corpus::PACKAGE.to_owned();
    for job in jobs {
        manifest += &format!("\n[[bin]]\nname = \"{job}-job\"\npath = \"{job}/main.rs\"\n\n");
        manifest += &fs::read_to_string(sources().join(job).join("declaration.toml"))?;
        manifest += &format!("cpu = [{:?}, \"armv8-a\"]\n", corpus::best_x86_64());
    }
    package.write("Cargo.toml", manifest)?;
    Ok(package)
}

fn run(package: &Workspace, job: &str) -> Result<(), Failed> {
    let output = package.run(&["run", "--bin", &format!("{job}-job")])?;
    let expected = fs::read_to_string(sources().join(job).join("expected.txt"))?;
    snapbox::assert_data_eq!(output, snapbox::Data::text(expected).raw());
    Ok(())
}
