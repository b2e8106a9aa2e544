//! Compiles modules without linking or running them, and counts the functions proved at once.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use cargo_wasm_native::compiler::driver::{self, Verified};
use cargo_wasm_native::compiler::lower::disassemble::disassemble;
use cargo_wasm_native::compiler::verify::verify;
use rayon::prelude::*;

use crate::modules;

pub fn run() -> Result<()> {
    let modules = modules::find("tests/verify/modules")?;
    let mut failures = Vec::new();
    for configuration in modules::configurations(
        "default no-passes explicit,interruptible instrument aarch64 aarch64,explicit macos \
         explicit,masks aarch64,masks outline aarch64,outline plainest aarch64,plainest \
         async,fuel,interruptible aarch64,async,fuel,interruptible plainest,async,fuel,interruptible",
    ) {
        let (total, errors) = (Mutex::new(Verified::default()), Mutex::new(Vec::new()));
        modules.par_iter().try_for_each(|(name, bytes)| {
            let name = format!("{name} ({configuration})");
            modules::with_request(bytes, &configuration, |request| {
                let verified = driver::compile(request, &|_| {}).map(|it| it.report.verified);
                if !verified.as_ref().is_ok_and(|it| it.recompiled == 0) {
                    explain(&name, request);
                }
                match verified {
                    Ok(verified) => *total.lock().unwrap() += verified,
                    Err(error) => errors.lock().unwrap().push(format!("{name}: {error}")),
                }
            })
        })?;
        let Verified { proved, recompiled } = total.into_inner()?;
        println!("{configuration}: {proved} proved, {recompiled} recompiled");
        failures.extend(errors.into_inner()?);
        if recompiled * 1000 > proved + recompiled {
            failures.push(format!("{configuration}: over 0.1% were recompiled"));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Says why each function is refused, with its code if `VERIFY_LISTINGS` is set.
pub fn explain(name: &str, request: &driver::Request<'_>) {
    let explained = driver::examine(request, &|sandbox, subjects| {
        if let Err(refusal) = verify(sandbox, subjects) {
            let listed = subjects
                .iter()
                .filter(|it| it.code.symbol == refusal.symbol);
            let listed = listed.filter(|_| std::env::var_os("VERIFY_LISTINGS").is_some());
            let listing = listed.map(|it| disassemble(request.target.arch(), it.code));
            let (symbol, listing) = (refusal.symbol, String::from_iter(listing));
            print!("refused {name} {symbol:?}: {refusal}\n{listing}");
        }
    });
    explained.unwrap_or_else(|error| println!("{name}: {error}"));
}
