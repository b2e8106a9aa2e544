//! The only reasons not to check an assertion. Neither asks the compiler.

use std::path::Path;

use wasmparser::{Validator, WasmFeatures};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    /// Its module needs garbage collection, or imports from one that does.
    Gc,
    /// Its component needs async, or another feature that the component model still gates.
    Gated,
    /// It is on this line, and forbids what the final standard allows.
    Superseded(usize, &'static str),
    /// The component on this line has what the validator has come to forbid since.
    Outlawed(usize, &'static str),
}

const WITH_GC: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES)
    .union(WasmFeatures::WIDE_ARITHMETIC);

/// With what has left the gates and is synchronous.
const WITH_COMPONENTS: WasmFeatures = WITH_GC
    .union(WasmFeatures::COMPONENT_MODEL)
    .union(WasmFeatures::CM_MAP)
    .union(WasmFeatures::CM_IMPLEMENTS);

/// The feature that changes the validator's verdict, or its reason for refusing.
pub fn needed_feature(binary: &[u8]) -> Option<Skip> {
    let verdict = |features| {
        let verdict = Validator::new_with_features(features).validate_all(binary);
        verdict.map(drop).map_err(|error| error.to_string())
    };
    if !wasmparser::Parser::is_component(binary) {
        return (verdict(WITH_GC) != verdict(WITH_GC - WasmFeatures::GC)).then_some(Skip::Gc);
    }
    // These reasons name resources by numbers that differ from run to run, so they cannot be compared.
    let refusal = |features| {
        Validator::new_with_features(features)
            .validate_all(binary)
            .err()
    };
    let needs = |features, more| {
        refusal(features)
            .is_some_and(|it| it.missing_wasm_feature().is_some() || refusal(more).is_none())
    };
    let needs_gc = || needs(WITH_COMPONENTS - WasmFeatures::GC, WITH_COMPONENTS);
    let is_gated = needs(WITH_COMPONENTS, WasmFeatures::all());
    (is_gated.then_some(Skip::Gated)).or(needs_gc().then_some(Skip::Gc))
}

/// The threads proposal branched off before a module could have several tables or memories.
pub fn superseded(script: &Path, line: usize, message: &str) -> Option<Skip> {
    let rule = ["multiple tables", "multiple memories"]
        .into_iter()
        .find(|rule| *rule == message)?;
    let in_threads = script.parent()?.ends_with("threads");
    in_threads.then_some(Skip::Superseded(line, rule))
}

/// Two components in the official scripts are older than a rule of the validator's.
pub fn outlawed(script: &Path, line: usize) -> Option<Skip> {
    let rules = [
        (
            "validation/kebab.wast",
            4,
            "names that differ only in hyphens",
        ),
        (
            "validation/outer-alias.wast",
            106,
            "an outer resource in a component's type",
        ),
    ];
    let rule = rules
        .iter()
        .find(|it| script.ends_with(it.0) && it.1 == line)?;
    Some(Skip::Outlawed(line, rule.2))
}
