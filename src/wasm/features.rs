//! The proposals that we compile, and which of them a module uses.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use wasmparser::{Parser, Validator, WasmFeatures as F};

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
    ///
    /// Each body is validated once, without any proposal that is not yet known to be needed. Only
    /// the few that fail are asked about each proposal in turn.
    pub fn features(&self) -> Result<Vec<&'static str>, Error> {
        self.validate_bodies()?;
        let all = PROPOSALS.iter().map(|(_, proposal)| *proposal).collect();
        let unneeded = dispensable(all, |features| self.has_valid_sections(features));
        let unneeded = AtomicU64::new(unneeded.bits());
        let current = || F::from_bits_retain(unneeded.load(Relaxed));
        self.bodies
            .par_iter()
            .enumerate()
            .for_each(|(position, body)| {
                let index = self.imported_functions() + position as u32;
                let is_valid = |features| self.validator(index, features).validate(body).is_ok();
                if !is_valid(FEATURES - current()) {
                    unneeded.fetch_and(dispensable(current(), is_valid).bits(), Relaxed);
                }
            });
        Ok(PROPOSALS
            .iter()
            .filter(|(_, proposal)| !current().contains(*proposal))
            .map(|(name, _)| *name)
            .collect())
    }

    /// Passes over the functions' bodies.
    fn has_valid_sections(&self, features: F) -> bool {
        let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(features));
        parser.set_features(features);
        (parser.parse_all(self.bytes))
            .all(|payload| payload.is_ok_and(|payload| validator.payload(&payload).is_ok()))
    }
}

/// Those of the proposals `among` which something is valid without, taken one at a time.
fn dispensable(among: F, is_valid: impl Fn(F) -> bool) -> F {
    if is_valid(FEATURES - among) {
        return among;
    }
    (PROPOSALS.iter().map(|(_, proposal)| *proposal))
        .filter(|proposal| among.contains(*proposal) && is_valid(FEATURES - *proposal))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Between them, they need every proposal.
    const FIELDS: &[&str] = &[
        "(func)",
        "(func (drop (i32.extend8_s (i32.trunc_sat_f32_s (f32.const 0)))))",
        "(func (result i32 i32) unreachable)",
        "(func (local v128))",
        "(func (local externref))",
        "(func unreachable i8x16.relaxed_swizzle drop)",
        "(memory 1) (func unreachable memory.fill)",
        "(memory 1) (func atomic.fence)",
        "(memory i64 1)",
        "(memory 1 (pagesize 1))",
        "(tag)",
        "(func (try_table))",
        "(func try catch_all end)",
        "(func (return_call 0) unreachable)",
        "(func unreachable ref.as_non_null drop)",
        "(global i32 (i32.add (i32.const 1) (i32.const 2)))",
        "(func unreachable i64.add128 drop drop)",
    ];

    #[test]
    fn features_are_those_that_the_whole_module_is_invalid_without() {
        let mut seen = std::collections::BTreeSet::new();
        for first in FIELDS {
            for second in FIELDS {
                let text = format!("(module (func) {first} {second})");
                let bytes = wat::parse_str(&text).unwrap();
                let needed = PROPOSALS.iter().filter(|(_, proposal)| {
                    let mut validator = Validator::new_with_features(FEATURES - *proposal);
                    validator.validate_all(&bytes).is_err()
                });
                let needed = Vec::from_iter(needed.map(|(name, _)| *name));
                let found = Module::parse(&bytes).unwrap().features().unwrap();
                assert_eq!(found, needed, "{text}");
                seen.extend(found);
            }
        }
        assert_eq!(seen.len(), PROPOSALS.len());
    }
}
