//! Guests that the tool builds from C, C++ and Rust.

mod layouts;

use std::path::PathBuf;
use std::{env, fs};

use libtest_mimic::{Failed, Trial};

use crate::package;
use crate::workspace::Workspace;

pub fn trials() -> [Trial; 5] {
    let unless = |variable, trial: Trial| trial.with_ignored_flag(env::var_os(variable).is_none());
    [
        unless("C_GUESTS", Trial::test("sources::c_guests", c_guests)),
        unless("C_GUESTS", Trial::test("sources::layouts", layouts)),
        unless(
            "C_GUESTS",
            Trial::test("sources::c_libraries", || package("c_libraries")?.test()),
        ),
        unless(
            "LARGE_GUESTS",
            Trial::test("sources::sqlite", || package("sqlite")?.test()),
        ),
        unless(
            "LARGE_GUESTS",
            Trial::test("sources::rust_guests", rust_guests),
        ),
    ]
}

fn c_guests() -> Result<(), Failed> {
    let package = package("c_guests")?;
    package.test()?;
    package.run(&["clippy", "--workspace", "--", "-D", "warnings"])?;
    package.check_format()?;
    let strict = "build.rustdocflags=['-Dwarnings']";
    package.run(&["doc", "--no-deps", "-p", "shapes", "--config", strict])?;
    for (page, text) in [
        ("struct.Point.html", "A place on the [plane]."),
        ("struct.Point.html", "To the right."),
        ("struct.Instance.html", "Adds two points."),
        ("constant.MOST_SIDES.html", "Of any shape."),
        ("trait.Env.html", "The host hears of a point."),
    ] {
        let page = package.target().join("doc/c_guests_wasm_shapes").join(page);
        assert!(fs::read_to_string(page)?.contains(text), "{text}");
    }
    let report = package.run(&["inspect", "shapes"])?;
    for reason in [
        "it takes a variable number of arguments",
        "a number of more than 64 bits",
        "`either` is opaque, and is passed by value",
        "the module does not export it",
        "it is a macro with parameters",
        "it is no constant",
    ] {
        assert!(report.contains(reason), "{reason}: {report}");
    }
    Ok(())
}

fn layouts() -> Result<(), Failed> {
    let seed = env::var("SEED").map_or(Ok(1), |it| it.parse())?;
    let (program, package) = (layouts::generate(seed, 150), Workspace::new("layouts")?);
    package.write("layouts.h", program.header)?;
    package.write("layouts.c", program.source)?;
    package.write("src/lib.rs", program.test)?;
    package.write(
        "Cargo.toml",
        "[workspace]\n[package]\nname = \"random\"\nedition = \"2024\"\n\
         [package.metadata.wasm-native.dependencies]\n\
         layouts = { sources = \"layouts.c\", header = \"layouts.h\" }\n",
    )?;
    package.test()
}

fn rust_guests() -> Result<(), Failed> {
    let mut package = package("rust_guests")?;
    for member in ["patterns", "shop"] {
        let manifest = fs::read(package.root.join(member).join("manifest.toml"))?;
        package.write(format!("{member}/Cargo.toml"), manifest)?;
    }
    package.toolchain = PathBuf::from(env::var("CROSS_RUST")?).join("bin");
    package.test()
}
