//! Takes modules all the way to running code: the compiler, the system's linker, and a program
//! that holds only the runtime. `WAST_TARGET` picks another target, as docs/testing.md describes.

// Each test binary uses its own part.
#![allow(dead_code)]

#[path = "../cross/mod.rs"]
mod cross_tools;
pub mod platform;
#[path = "../programs/runner/protocol.rs"]
pub mod protocol;
mod shared_object;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use cargo_wasm_native::compiler::driver;
use cargo_wasm_native::options::Options;
use cargo_wasm_native::profile::{self, Profile};
use cargo_wasm_native::target::{Cpu, Target};
use cargo_wasm_native::wasm;

pub use platform::Platform;
pub use shared_object::SharedObject;

/// Why a module gave no library.
#[derive(Debug, thiserror::Error)]
pub enum NotCompiled {
    #[error("refused: {0}")]
    Refused(String),
    #[error("the compiler failed: {0}")]
    Bug(String),
}

/// Runs `job` where the compiler has the stack that it needs.
pub fn on_compiler_threads<R: Send>(job: impl FnOnce() -> R + Send) -> R {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let pool = rayon::ThreadPoolBuilder::new().stack_size(driver::THREAD_STACK);
        pool.build().expect("the threads start")
    });
    POOL.install(job)
}

/// Compiles a module's file, text or binary, with the verifier on.
pub fn compile(
    file: &[u8],
    options: &Options,
    target: &Target,
    cpus: &[Cpu],
    symbol: &str,
) -> Result<driver::Library, NotCompiled> {
    let options = &Options {
        verify: true,
        ..options.clone()
    };
    let job = || {
        let refused = |error: wasm::Error| NotCompiled::Refused(error.to_string());
        let binary = wasm::to_binary(file).map_err(refused)?;
        let compile = |module: &wasm::Module| {
            let request = driver::Request {
                module,
                options,
                target,
                cpus,
                symbol,
            };
            driver::compile(&request, &|_| {}).map_err(|error| match module.validate_bodies() {
                // A component has been found valid by now.
                Err(_) if module.world.is_none() => NotCompiled::Refused(error.to_string()),
                _ => NotCompiled::Bug(error.to_string()),
            })
        };
        wasm::component::with_module(&binary, compile).map_err(refused)?
    };
    on_compiler_threads(|| catch_unwind(AssertUnwindSafe(job))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(NotCompiled::Bug(text.unwrap_or("a panic").into()))
    })
}

/// A function that the verifier refuses still gives right results, so only this shows the loss.
pub fn check_recompiled(verified: driver::Verified) -> anyhow::Result<()> {
    /// Test modules are full of code that no compiler writes, such as accesses that always trap.
    const ONE_IN: usize = 50;
    let is_rare = verified.recompiled <= verified.proved.div_ceil(ONE_IN);
    anyhow::ensure!(is_rare, "over one in {ONE_IN} was recompiled: {verified}");
    Ok(())
}

pub fn without_passes(options: Options) -> Options {
    Options {
        disable: driver::pass_names().map(String::from).collect(),
        ..options
    }
}

/// Counts that no run produced. Whatever a profile says, results must not change.
pub fn made_up_profile(wasm: &[u8], seed: u64) -> Profile {
    const COUNTS: [u64; 5] = [0, 0, 1, 50, 1_000_000];
    let mut random = fastrand::Rng::with_seed(seed);
    let count = |offset| format!("\"{offset}\":{}", COUNTS[random.usize(..COUNTS.len())]);
    let counts = (0..wasm.len()).map(count).collect::<Vec<_>>().join(",");
    let sha256 = profile::fingerprint(wasm);
    let json = format!(r#"{{"version":1,"sha256":"{sha256}","counts":{{{counts}}}}}"#);
    Profile::from_json(&json).expect("it has the format")
}
