//! A library that reuses functions is the one that a cold build gives: see docs/cache.md.

#[allow(unused_imports)]
#[path = "../native/mod.rs"]
mod native;
mod program;

use cargo_wasm_native::compiler::driver::{self, Library, Records, Request};
use cargo_wasm_native::options::{Baseline, Bounds, Options};
use cargo_wasm_native::target::{Cpu, Target};
use cargo_wasm_native::wasm::Module;

use program::Program;

const X86: &str = "x86_64-unknown-linux-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";

/// Builds one module after another, each from the records of the last.
struct Builds {
    target: Target,
    options: Options,
    records: Vec<u8>,
}

impl Builds {
    fn new(triple: &str, options: Options) -> Self {
        Self {
            target: triple.parse().unwrap(),
            options,
            records: Vec::new(),
        }
    }

    /// Returns how many functions were reused and how many were not.
    fn next(&mut self, text: &str) -> (usize, usize) {
        let bytes = wat::parse_str(text).unwrap();
        let request = Request {
            module: &Module::parse(&bytes).unwrap(),
            options: &self.options,
            target: &self.target,
            cpus: &Cpu::all(self.target.arch()),
            symbol: "test",
        };
        let (cold, warm) = native::on_compiler_threads(|| {
            let warm = driver::recompile(&request, &self.records, &|_| {});
            (driver::compile(&request, &|_| {}).unwrap(), warm.unwrap())
        });
        assert!(
            cold.archive == warm.archive,
            "the libraries differ for\n{text}"
        );
        let report = |library: &Library| serde_json::to_string(&library.report).unwrap();
        assert_eq!(report(&cold), report(&warm), "for\n{text}");
        let Records { bytes, reused } = warm.records.unwrap();
        self.records = bytes;
        (reused, cold.report.functions - reused)
    }
}

#[test]
fn seeded_edits_give_the_library_of_a_cold_build() {
    const EDITS: usize = 25;
    let seeds = std::env::var("FUZZ_SEEDS").unwrap_or("0..12".into());
    let (first, end) = seeds.split_once("..").expect("FUZZ_SEEDS is a range");
    let (mut reused, mut compiled) = (0, 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut random = fastrand::Rng::with_seed(seed);
        let options = Options {
            bounds: [Bounds::Guard, Bounds::Explicit][usize::from(seed % 4 == 1)],
            baseline: [Baseline::Quick, Baseline::Full][usize::from(seed % 6 == 3)],
            interruptible: seed % 5 == 4,
            outline_eagerly: seed % 4 == 2,
            ..Options::default()
        };
        let mut builds = Builds::new(if seed % 3 == 2 { ARM } else { X86 }, options);
        let mut program = Program::new(&mut random);
        builds.next(&program.text());
        for _ in 0..EDITS {
            program.edit(&mut random);
            let counts = builds.next(&program.text());
            (reused, compiled) = (reused + counts.0, compiled + counts.1);
        }
    }
    assert!(compiled > 0 && reused > compiled, "{reused} and {compiled}");
}

/// `before` comes first in every index space. `$callee` is too large to be inlined.
fn module(before: &str, callee_step: &str) -> String {
    format!(
        r#"(module {before} (memory 1)
             (type $unary (func (param i32) (result i32)))
             (table 2 funcref) (elem (i32.const 0) $callee $caller)
             (func $tiny (type $unary) (i32.load (local.get 0)))
             (func $callee (type $unary) {} (local.get 0))
             (func $caller (export "caller") (type $unary)
               (call $callee (call $tiny (local.get 0))))
             (func (export "indirect") (type $unary)
               (call_indirect (type $unary) (local.get 0) (local.get 0))))"#,
        format!("(i32.store (local.get 0) {callee_step})").repeat(150)
    )
}

#[test]
fn an_edit_spoils_only_what_it_touches() {
    let same_type = "(type (func (param i32) (result i32)))";
    for triple in [X86, ARM] {
        let mut builds = Builds::new(triple, Options::default());
        let mut after =
            |before: &str, step| builds.next(&module(&format!("{same_type} {before}"), step));
        assert_eq!(after("", "(i32.const 1)"), (0, 3));
        assert_eq!(after("", "(i32.const 1)"), (3, 0));
        // The callee grows, which moves the others.
        let longer = "(i32.const 100000)";
        assert_eq!(after("", longer), (2, 1));
        // Every index changes.
        assert_eq!(after(r#"(func (export "new"))"#, longer), (3, 1));
        assert_eq!(
            after(
                r#"(import "a" "b" (func)) (type (func (param f32)))"#,
                longer
            ),
            (3, 0)
        );
        assert_eq!(after(r#"(data (i32.const 0) "text")"#, longer), (3, 0));
    }
}

#[test]
fn other_options_and_targets_reuse_nothing() {
    let (text, mut builds) = (
        module("", "(i32.const 1)"),
        Builds::new(X86, Options::default()),
    );
    builds.next(&text);
    builds.options.interruptible = true;
    assert_eq!(builds.next(&text), (0, 3));
    builds.target = ARM.parse().unwrap();
    assert_eq!(builds.next(&text), (0, 3));
}

/// The proof of a `table.init` rests on the types in its segment.
#[test]
fn a_segment_of_other_types_is_proved_again() {
    let with = |element: &str| {
        format!(
            r#"(module (table (export "table") 1 funcref) (elem $segment func {element})
                 (func $first (export "first") (param i32))
                 (func $second (export "second") (param i32))
                 (func $other (export "other") (param f32))
                 (func (export "init")
                   (table.init $segment (i32.const 0) (i32.const 0) (i32.const 1))))"#
        )
    };
    let mut builds = Builds::new(X86, Options::default());
    assert_eq!(builds.next(&with("$first")), (0, 4));
    assert_eq!(builds.next(&with("$second")), (4, 0));
    assert_eq!(builds.next(&with("$other")), (3, 1));
}
