//! The proposals that we compile, and which of them a module uses.

use rayon::prelude::*;
use wasmparser::{Validator, WasmFeatures as F};

use super::{Error, Module};

/// Everything that we compile.
pub const FEATURES: F = F::WASM3
    .difference(F::GC)
    .union(F::LEGACY_EXCEPTIONS)
    .union(F::WIDE_ARITHMETIC)
    .union(F::CUSTOM_PAGE_SIZES);

const PROPOSALS: &[(&str, F)] = &[
    ("sign-extension", F::SIGN_EXTENSION),
    ("saturating-float-to-int", F::SATURATING_FLOAT_TO_INT),
    ("multi-value", F::MULTI_VALUE),
    ("bulk-memory", F::BULK_MEMORY),
    (
        "reference-types",
        F::REFERENCE_TYPES.difference(F::CALL_INDIRECT_OVERLONG),
    ),
    ("simd", F::SIMD),
    ("relaxed-simd", F::RELAXED_SIMD),
    ("exceptions", F::EXCEPTIONS),
    ("legacy-exceptions", F::LEGACY_EXCEPTIONS),
    ("memory64", F::MEMORY64),
    ("multi-memory", F::MULTI_MEMORY),
    ("threads", F::THREADS),
    ("tail-call", F::TAIL_CALL),
    ("function-references", F::FUNCTION_REFERENCES),
    ("extended-const", F::EXTENDED_CONST),
    ("wide-arithmetic", F::WIDE_ARITHMETIC),
    ("custom-page-sizes", F::CUSTOM_PAGE_SIZES),
];

impl Module<'_> {
    /// The proposals without which the module is not valid.
    pub fn features(&self) -> Result<Vec<&'static str>, Error> {
        self.validate_bodies()?;
        let needs = |feature: F| {
            Validator::new_with_features(FEATURES - feature)
                .validate_all(self.bytes)
                .is_err()
        };
        Ok(PROPOSALS
            .par_iter()
            .filter(|(_, feature)| needs(*feature))
            .map(|(name, _)| *name)
            .collect())
    }
}
