//! The only two reasons not to check an assertion. Neither asks the compiler.

use std::path::Path;

use wasmparser::{Validator, WasmFeatures};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    /// Its module needs garbage collection, or imports from one that does.
    Gc,
    /// It is on this line, and forbids what the final standard allows.
    Superseded(usize, &'static str),
}

const WITH_GC: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES)
    .union(WasmFeatures::WIDE_ARITHMETIC);

/// Whether the feature changes the validator's verdict, or its reason for refusing.
pub fn needs_gc(binary: &[u8]) -> bool {
    let verdict = |features| {
        let verdict = Validator::new_with_features(features).validate_all(binary);
        verdict.map(drop).map_err(|error| error.to_string())
    };
    verdict(WITH_GC) != verdict(WITH_GC.difference(WasmFeatures::GC))
}

/// The threads proposal branched off before a module could have several tables or memories.
pub fn superseded(script: &Path, line: usize, message: &str) -> Option<Skip> {
    let rule = ["multiple tables", "multiple memories"]
        .into_iter()
        .find(|rule| *rule == message)?;
    let in_threads = script.parent()?.ends_with("threads");
    in_threads.then_some(Skip::Superseded(line, rule))
}
