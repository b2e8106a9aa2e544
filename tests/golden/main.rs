//! The exact IR that each pass leaves. `SNAPSHOTS=overwrite` updates the expectations.
//!
//! `PASS/NAME.wat` opens with a comment saying what it proves, and exports the function `f`.
//! If its name starts with `declines-`, the pass must count no rewrite and change nothing.
//! Otherwise it must count one, and `NAME.clif` holds `f` after it. A line `;; with: WORD...`
//! takes `exact`, `explicit`, `interruptible`, `eager` (for `outline`), `aarch64`, `baseline`, and
//! `-PASS` to disable one.
//! A line `;; counts: {..}` gives the counters of a profile.

use std::path::Path;

use cargo_wasm_native::compiler::driver::{self, Emit, Request};
use cargo_wasm_native::options::{Bounds, Options};
use cargo_wasm_native::target::{Cpu, Target};
use cargo_wasm_native::{profile, wasm};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let mut trials = Vec::new();
    for row in driver::PASSES {
        let pass = row.name;
        let files = root
            .join(pass)
            .read_dir()
            .unwrap_or_else(|_| panic!("`{pass}` has no cases"));
        for file in files.map(|file| file.unwrap().path()) {
            if file.extension().is_some_and(|extension| extension == "wat") {
                let name = format!("{pass}/{}", file.file_stem().unwrap().display());
                trials.push(Trial::test(name, move || check(row, &file)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(row: &driver::Pass, file: &Path) -> Result<(), Failed> {
    let pass = row.name;
    let text = std::fs::read_to_string(file)?;
    let mut options = Options {
        verify: true,
        ..Options::default()
    };
    let (mut target, mut variant) = ("x86_64-unknown-linux-gnu", 0);
    for word in text
        .lines()
        .filter_map(|line| line.strip_prefix(";; with:"))
        .flat_map(str::split_whitespace)
    {
        match (word, word.strip_prefix('-')) {
            ("exact", _) => options.exact = true,
            ("explicit", _) => options.bounds = Bounds::Explicit,
            ("interruptible", _) => options.interruptible = true,
            ("eager", _) => options.outline_eagerly = true,
            ("aarch64", _) => target = "aarch64-unknown-linux-gnu",
            ("baseline", _) => variant = 1,
            (_, Some(pass)) => options.disable.extend([pass.to_owned()]),
            _ => return Err(format!("unknown word `{word}`").into()),
        }
    }
    let binary = wasm::to_binary(text.as_bytes())?;
    if let Some(counts) = text
        .lines()
        .find_map(|line| line.strip_prefix(";; counts:"))
    {
        let json = format!(
            r#"{{"version":1,"sha256":"{}","counts":{counts}}}"#,
            profile::fingerprint(&binary)
        );
        options.profile = Some(profile::Profile::from_json(&json)?);
    }
    let (module, target) = (wasm::Module::parse(&binary)?, target.parse::<Target>()?);
    let cpus = [Cpu::all(target.arch())[variant]];
    let request = Request {
        module: &module,
        options: &options,
        target: &target,
        cpus: &cpus,
        symbol: "golden",
    };
    let rewrites = driver::compile(&request, &|_| {})?.report.passes[pass];
    let emit = if row.works_on_machine_code() {
        Emit::Asm
    } else {
        Emit::Clif
    };
    let after = driver::dump(&request, "f", emit, Some(pass))?;
    if file
        .file_name()
        .unwrap()
        .to_string_lossy()
        .starts_with("declines-")
    {
        let mut without = options.clone();
        without.disable.insert(pass.to_owned());
        let untouched = driver::dump(
            &Request {
                options: &without,
                ..request
            },
            "f",
            emit,
            Some(pass),
        )?;
        assert_eq!(rewrites, 0, "it should decline:\n{after}");
        snapbox::assert_data_eq!(after, snapbox::Data::text(untouched).raw());
    } else {
        assert!(rewrites > 0, "it should fire:\n{after}");
        let expected = snapbox::Data::read_from(&file.with_extension("clif"), None).raw();
        snapbox::assert_data_eq!(
            format!("; {rewrites} rewritten\n{}", without_offsets(&after)),
            expected
        );
    }
    Ok(())
}

/// Drops the column of offsets in the module, which any edit of the input would shift.
fn without_offsets(listing: &str) -> String {
    let lines = listing.lines().map(|line| match line.strip_prefix('@') {
        Some(rest) => format!(
            "    {}",
            rest.trim_start_matches(|c: char| c.is_ascii_hexdigit())
                .trim_start()
        ),
        None if line.starts_with(' ') => format!("    {}", line.trim_start()),
        None => line.to_owned(),
    });
    lines.map(|line| line + "\n").collect()
}
