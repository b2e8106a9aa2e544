//! The exact code that each pass and step leaves. `SNAPSHOTS=overwrite` updates the expectations.
//!
//! `STEP/NAME.wat` opens with a comment saying what it proves, and exports the function `f`.
//!
//! | case | must | beside it |
//! | --- | --- | --- |
//! | `PASS/declines-*` | change nothing, and count no rewrite or else a fallback | |
//! | any other that falls back | count that | |
//! | of a pass on IR | count a rewrite | `NAME.clif`, `f` after it |
//! | of a machine pass | change `f` | `NAME.diff`, from `f` before it to `f` after it |
//! | its `keeps-*` | show that one of its rules does not apply | the same |
//! | `widen/*` | count a rewrite | `NAME.diff`, from `f` without it to `f` with it |
//! | `decode/*` | | `NAME.mir`, `f` as machine IR |
//! | `lower/*`, `encode/*` | | `NAME.asm`, `f` in the end |
//!
//! | line | meaning |
//! | --- | --- |
//! | `;; with: WORD...` | `exact`, `explicit`, `interruptible`, `masked`, `fast-math`, `eager` (for `outline`), `aarch64`, `baseline`, or `-PASS` to disable one |
//! | `;; counts: {..}` | the counters of a profile |
//! | `;; module: PATH` | the module is that of another case |
//! | `;; emits: TEXT`, `;; lacks: TEXT` | what `f` must hold or not, even as expectations are overwritten |
//! | `;; falls back: NAME...` | the module's fallbacks; without it, a case of a step or machine pass may take only `trampoline` |
//! | `CODE ;; times: N` | `CODE` N times over, with its number for `#` |

mod handmade;

use std::collections::BTreeSet;
use std::path::Path;

use cargo_wasm_native::compiler::driver::{self, Emit, Request};
use cargo_wasm_native::compiler::lower::Fallback;
use cargo_wasm_native::options::{Bounds, Options};
use cargo_wasm_native::target::{Cpu, Target};
use cargo_wasm_native::{profile, wasm};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let (mut trials, mut covered) = (Vec::new(), BTreeSet::new());
    for step in driver::pass_names().chain(["translate", "lower", "decode", "encode"]) {
        let files = root
            .join(step)
            .read_dir()
            .unwrap_or_else(|_| panic!("`{step}` has no cases"));
        for file in files.map(|file| file.unwrap().path()) {
            if file.extension().is_some_and(|extension| extension == "wat") {
                let name = format!("{step}/{}", file.file_stem().unwrap().display());
                let text = std::fs::read_to_string(&file).unwrap();
                covered.extend(words(&text, "falls back").map(str::to_owned));
                trials.push(Trial::test(name, move || check(step, &file, &text)));
            }
        }
    }
    for (name, expected, provoke) in handmade::CASES {
        covered.insert(expected.name().to_owned());
        trials.push(Trial::test(format!("handmade/{name}"), move || {
            assert_eq!(provoke(), [*expected]);
            Ok(())
        }));
    }
    trials.push(Trial::test("every-fallback-has-a-case", move || {
        let names = Fallback::ALL.iter().map(|it| it.name().to_owned());
        assert_eq!(covered, names.collect());
        Ok(())
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// What follows `;; KEY: ` on each line that starts so.
fn values<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let start = format!(";; {key}: ");
    text.lines().filter_map(move |it| it.strip_prefix(&start))
}

fn words<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    values(text, key).flat_map(str::split_whitespace)
}

fn binary(file: &Path, text: &str) -> Result<Vec<u8>, Failed> {
    if let Some(path) = values(text, "module").next() {
        let file = file.with_file_name(path);
        return binary(&file, &std::fs::read_to_string(&file)?);
    }
    let mut expanded = String::new();
    for line in text.lines() {
        match line.split_once(";; times: ") {
            Some((code, times)) => expanded
                .extend((0..times.parse()?).map(|it: u32| code.replace('#', &it.to_string()))),
            None => expanded += line,
        }
        expanded.push('\n');
    }
    Ok(wasm::to_binary(expanded.as_bytes())?.to_vec())
}

fn check(step: &str, file: &Path, text: &str) -> Result<(), Failed> {
    let mut options = Options {
        verify: true,
        ..Options::default()
    };
    let (mut target, mut variant) = ("x86_64-unknown-linux-gnu", 0);
    for word in words(text, "with") {
        match (word, word.strip_prefix('-')) {
            ("exact", _) => options.exact = true,
            ("explicit", _) => options.bounds = Bounds::Explicit,
            ("interruptible", _) => options.interruptible = true,
            ("fast-math", _) => options.fast_math = true,
            ("masked", _) => options.mask_addresses = true,
            ("eager", _) => options.outline_eagerly = true,
            ("aarch64", _) => target = "aarch64-unknown-linux-gnu",
            ("baseline", _) => variant = 1,
            (_, Some(pass)) => options.disable.extend([pass.to_owned()]),
            _ => return Err(format!("unknown word `{word}`").into()),
        }
    }
    let binary = binary(file, text)?;
    if let Some(counts) = values(text, "counts").next() {
        let json = format!(
            r#"{{"version":1,"sha256":"{}","counts":{counts}}}"#,
            profile::fingerprint(&binary)
        );
        options.profile = Some(profile::Profile::from_json(&json)?);
    }
    let (module, target) = (wasm::Module::parse(&binary)?, target.parse::<Target>()?);
    let request = Request {
        module: &module,
        options: &options,
        target: &target,
        cpus: &[Cpu::all(target.arch())[variant]],
        symbol: "golden",
    };
    let report = driver::compile(&request, &|_| {})?.report;
    let taken = report.fallbacks.iter().filter(|(_, count)| **count > 0);
    let mut taken = BTreeSet::from_iter(taken.map(|(fallback, _)| fallback.name()));
    let expected = BTreeSet::from_iter(words(text, "falls back"));
    taken.retain(|name| *name != Fallback::Trampoline.name() || expected.contains(name));
    let is_machine_step = driver::machine_steps().any(|it| it == step);
    if is_machine_step || !report.passes.contains_key(step) || !expected.is_empty() {
        assert_eq!(taken, expected, "the fallbacks");
    }
    let name = file.file_name().unwrap().to_string_lossy();
    let declines = name.starts_with("declines-");
    if !declines && !expected.is_empty() {
        return Ok(());
    }

    let (emit, shown) = match step {
        "lower" | "widen" => (Emit::Asm, "encode"),
        _ if is_machine_step => (Emit::Asm, step),
        _ => (Emit::Clif, step),
    };
    let after = driver::dump(&request, "f", emit, Some(shown))?;
    for wanted in values(text, "emits") {
        assert!(after.contains(wanted), "no `{wanted}` in\n{after}");
    }
    for unwanted in values(text, "lacks") {
        assert!(!after.contains(unwanted), "`{unwanted}` in\n{after}");
    }
    let keeps = emit == Emit::Asm && name.starts_with("keeps-");
    let without_it = || {
        let mut options = options.clone();
        options.disable.insert(step.to_owned());
        let options = &options;
        driver::dump(&Request { options, ..request }, "f", emit, Some(shown))
    };
    let (extension, actual) = match report.passes.get(step) {
        None if step == "decode" => ("mir", after),
        None => ("asm", after),
        Some(&rewrites) if declines => {
            // A machine pass also counts its rewrites of the code through which the host enters.
            let falls_back = emit == Emit::Asm && !expected.is_empty();
            assert!(rewrites == 0 || falls_back, "it should decline:\n{after}");
            snapbox::assert_data_eq!(after, snapbox::Data::text(without_it()?).raw());
            return Ok(());
        }
        // This one counts only the instructions that it removes.
        Some(0) if step != "polish" && !keeps => {
            return Err(format!("it should fire:\n{after}").into());
        }
        Some(rewrites) if emit == Emit::Asm => {
            let before = without_it()?;
            assert!(before != after || keeps, "it should change\n{after}");
            let listing = changes(&before, &after);
            ("diff", format!("; {rewrites} rewritten\n{listing}"))
        }
        Some(rewrites) => {
            let listing = without_offsets(&after);
            ("clif", format!("; {rewrites} rewritten\n{listing}"))
        }
    };
    let expected = snapbox::Data::read_from(&file.with_extension(extension), None).raw();
    snapbox::assert_data_eq!(actual, expected);
    Ok(())
}

/// Every line of both, with `-` or `+` before those that differ.
fn changes(before: &str, after: &str) -> String {
    let diff = similar::TextDiff::from_lines(before, after);
    let lines = diff.iter_all_changes();
    lines.map(|line| format!("{}{line}", line.tag())).collect()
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
