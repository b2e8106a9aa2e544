//! Runs the package in `serving`, which borrows guests from the other packages.

use std::path::{Path, PathBuf};

use libtest_mimic::Failed;

use crate::guide::blocks;
use crate::workspace::Workspace;
use crate::{CHECKOUT, component_guests};

const PAGE: &str = include_str!("../../docs/serving.md");
const BORROWED: [&str; 7] = [
    "bindgen/older.js",
    "bindgen/older.wat",
    "embind/guest.d.ts",
    "embind/guest.js",
    "embind/guest.wasm",
    "emscripten/asyncified.wat",
    "emscripten/unwinding.wat",
];

fn package() -> Result<Workspace, Failed> {
    let package = crate::package("serving")?;
    component_guests::write_shop_and_probe(&package)?;
    for file in BORROWED.map(|it| Path::new(CHECKOUT).join("tests/projects").join(it)) {
        package.write(file.file_name().ok_or("a file")?, std::fs::read(&file)?)?;
    }
    let declarations = blocks(PAGE, "toml");
    let declaration = declarations.lines().last().ok_or("a declaration")?;
    let manifest = include_str!("serving/manifest.toml");
    package.write("Cargo.toml", format!("{manifest}{declaration}\n"))?;
    package.write("handler.wat", blocks(PAGE, "wat"))?;
    package.write("src/main.rs", blocks(PAGE, "rust"))?;
    Ok(package)
}

pub fn check() -> Result<(), Failed> {
    let package = package()?;
    package.test()?;
    assert_eq!(package.run(&["run"])?, blocks(PAGE, "text"));
    package.run(&[
        "clippy",
        "--workspace",
        "--all-targets",
        "--",
        "-D",
        "warnings",
    ])?;
    package.check_format()
}

/// Only an optimiser keeps the address of a thread-local, and aarch64 has a register for it.
pub fn check_on_aarch64() -> Result<(), Failed> {
    let rust = std::env::var_os("CROSS_RUST").ok_or("set CROSS_RUST to a Rust for aarch64")?;
    let mut package = package()?;
    package.toolchain = PathBuf::from(rust).join("bin");
    let target = "aarch64-unknown-linux-gnu";
    // Without a bound on its address space, qemu's notes on the pages would fill the machine.
    for (tests, bound) in [("--lib", ""), ("--test=load", "-R 32G")] {
        let qemu = format!("qemu-aarch64 {bound} -L /usr/aarch64-linux-gnu");
        let runner = format!("--config=target.{target}.runner='{qemu}'");
        let build = ["--features=emulated", "--config=profile.dev.opt-level=2"];
        let test = ["test", tests, "--target", target, &runner];
        let report = package.run(&[&test[..], &build].concat())?;
        assert!(report.contains(" ... ok"), "{report}");
    }
    Ok(())
}
