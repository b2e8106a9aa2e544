//! Modules of extreme shape give the right value, and those past a limit are refused by name.

mod execute;
mod generate;
#[path = "../native/mod.rs"]
mod native;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use cargo_wasm_native::compiler::driver::{self, Emit, Request};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::{self, Module, limits};
use libtest_mimic::{Arguments, Trial};

use execute::{SYMBOL, expect_value};
use generate::{SHAPES, Shape};
use native::Platform;

/// Sizes at which a shape is compiled the cheap way, while a tenth of its usual size is not.
const WITH_LOCALS_IN_FRAME: &[(&str, u32)] = &[
    ("live-locals", 2_000),
    ("dispatch", 4_000),
    ("nested-loops", 1_500),
    ("loops", 17_000),
];

/// A module that has this much of what a limit bounds.
type Measured = fn(usize) -> String;

const LIMITS: &[(&str, usize, Measured)] = &[
    (
        "the size in bytes of function 0",
        limits::FUNCTION_BYTES,
        |n| format!("(func {})", "nop ".repeat(n - 2)),
    ),
    ("the nesting depth of function 0", limits::NESTING, |n| {
        nested("block ", n - 1)
    }),
    (
        "the nesting depth of the loops of function 0",
        limits::LOOP_NESTING,
        |n| nested("loop ", n),
    ),
    (
        "the number of operands carried by the branches and calls of function 0",
        limits::CARRIED_OPERANDS,
        |n| {
            let calls = |height: usize, count: usize| {
                [
                    "i32.const 0 ".repeat(height),
                    "call 1 ".repeat(count),
                    "drop ".repeat(height),
                ]
                .concat()
            };
            format!(
                "(func {} {}) (func)",
                calls(1000, n / 1000),
                calls(n % 1000, 1)
            )
        },
    ),
    (
        "the number of locals in all functions",
        limits::MODULE_LOCALS,
        |n| {
            let func = |locals| format!("(func (local {}))", "i32 ".repeat(locals));
            let wide = format!("(type (func (param {})))", "i32 ".repeat(1000));
            wide + &"(func (type 0))".repeat(n / 1000) + &func(n % 1000)
        },
    ),
];

fn nested(opener: &str, depth: usize) -> String {
    format!("(func {}{})", opener.repeat(depth), "end ".repeat(depth))
}

fn gives_its_value(platform: &Platform, shape: &Shape, size: u32, in_frame: bool) -> Result<()> {
    let (value, text) = shape.module(size);
    let binary = wasm::to_binary(text.as_bytes())?;
    let request = Request {
        module: &Module::parse(&binary)?,
        options: &Options::default(),
        target: &platform.target,
        cpus: &platform.cpus[..1],
        symbol: SYMBOL,
    };
    let (library, listing) = native::on_compiler_threads(|| {
        let listing = driver::dump(&request, "run", Emit::Clif, Some("translate"));
        (driver::compile(&request, &|_| {}), listing)
    });
    ensure!(
        listing?.contains("explicit_slot") == in_frame,
        "its locals are in the wrong place"
    );
    expect_value(platform, &library?.archive, value)
}

fn is_the_limit(what: &str, limit: usize, module: Measured) -> Result<()> {
    let validate = |amount| {
        let text = format!("(module {})", module(amount));
        Module::parse(&wasm::to_binary(text.as_bytes())?)?.validate_bodies()
    };
    validate(limit)?;
    let wanted = format!("{what} is {}, and the limit is {limit}", limit + 1);
    match validate(limit + 1) {
        Err(error) if error.to_string() == wanted => Ok(()),
        other => bail!("wanted `{wanted}`, not {other:?}"),
    }
}

fn refuses_a_huge_module() -> Result<()> {
    // Nothing touches these pages, so they take no memory.
    let error = Module::parse(&vec![0; limits::MODULE_BYTES + 1]).err();
    ensure!(
        matches!(error, Some(wasm::Error::PastLimit { .. })),
        "{error:?}"
    );
    Ok(())
}

fn trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

fn main() -> Result<ExitCode> {
    let platform: &_ = Box::leak(Box::new(Platform::from_env()?));
    let mut trials = vec![trial(
        "limit/the module's size".into(),
        refuses_a_huge_module,
    )];
    for shape in SHAPES {
        let cheap = WITH_LOCALS_IN_FRAME
            .iter()
            .filter(|(name, _)| *name == shape.name);
        for (size, in_frame) in cheap
            .map(|(_, size)| (*size, true))
            .chain([(shape.usual / 10, false)])
        {
            let test = move || gives_its_value(platform, shape, size, in_frame);
            trials.push(trial(format!("value/{}/{size}", shape.name), test));
        }
    }
    for &(what, limit, module) in LIMITS {
        trials.push(trial(format!("limit/{what}"), move || {
            is_the_limit(what, limit, module)
        }));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
