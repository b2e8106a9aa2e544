//! The optimisations, as one table. Dumps, the counts in a report and the `disable`
//! key all read it.
//!
//! Module passes decide how the module is translated. Then each function goes through the early
//! passes, Cranelift's optimiser and the late passes, and is lowered without further optimising.

mod access_merge;
pub mod analysis;
mod cold_paths;
mod const_globals;
mod const_tables;
mod copy;
mod frame_slots;
pub mod half_gather;
mod inline;
pub mod lanes;
mod loops;
mod merge_checks;
mod outline;
pub mod pieces;
mod place_loads;
mod quick_glue;
mod scalar_chain;
mod scaled_index;
mod simd_fuse;

use cranelift_codegen::ir::Function;

use crate::options::Options;
use crate::target::Cpu;
use crate::translate::{Env, Plan, Symbol, Tally};
use crate::wasm::{Facts, Module};

pub struct Pass {
    pub name: &'static str,
    pub stage: Stage,
}

pub enum Stage {
    /// Adds to the plan. The translator does the rewriting, and `count` finds how much.
    Module {
        run: fn(&Program<'_>, &mut Plan),
        count: fn(&Tally) -> u64,
    },
    /// Before Cranelift's optimiser. Returns the number of rewrites.
    Early(fn(&mut Unit<'_>) -> u64),
    /// After it. Returns the number of rewrites.
    Late(fn(&mut Unit<'_>) -> u64),
    /// Works on machine code, so the emitter runs it.
    Machine,
}

/// Runs top to bottom.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    Pass { name: "const-globals", stage: Stage::Module { run: const_globals::run, count: |tally| tally.folded_globals } },
    Pass { name: "const-tables", stage: Stage::Module { run: const_tables::run, count: |tally| tally.constant_table_calls } },
    Pass { name: "small-copies", stage: Stage::Module { run: |_, plan| plan.inline_copy_bytes = 128, count: |tally| tally.inline_copies } },
    Pass { name: "profile", stage: Stage::Module { run: |_, plan| plan.follow_profile = true, count: |tally| tally.profiled } },
    Pass { name: "inline", stage: Stage::Module { run: inline::run, count: |tally| tally.inlined_calls } },
    Pass { name: "quick-glue", stage: Stage::Module { run: quick_glue::run, count: |tally| tally.glue_functions } },
    Pass { name: "thread-dispatch", stage: Stage::Module { run: |_, plan| plan.thread_dispatch = true, count: |tally| tally.threaded_jumps } },
    Pass { name: "dead-functions", stage: Stage::Module { run: |_, plan| plan.drop_dead_functions = true, count: |tally| tally.dropped_functions } },
    Pass { name: half_gather::NAME, stage: Stage::Early(half_gather::run) },
    Pass { name: "frame-slots", stage: Stage::Early(frame_slots::run) },
    Pass { name: "access-merge", stage: Stage::Early(access_merge::run) },
    Pass { name: "simd-fuse", stage: Stage::Early(simd_fuse::run) },
    Pass { name: "merge-checks", stage: Stage::Late(merge_checks::run) },
    Pass { name: "scalar-chain", stage: Stage::Late(scalar_chain::run) },
    Pass { name: "cold-paths", stage: Stage::Late(cold_paths::run) },
    Pass { name: "vectorize", stage: Stage::Late(loops::vectorize) },
    Pass { name: "loop-pointers", stage: Stage::Late(loops::use_pointers) },
    Pass { name: "place-loads", stage: Stage::Late(place_loads::run) },
    Pass { name: "scaled-index", stage: Stage::Late(scaled_index::run) },
    Pass { name: "outline", stage: Stage::Late(outline::run) },
    Pass { name: crate::emit::POLISH, stage: Stage::Machine },
];

/// (earlier, later, why). A test holds [`PASSES`] to these.
#[cfg(test)]
#[rustfmt::skip]
const ORDER: &[(&str, &str, &str)] = &[("profile", "inline", "hot calls are inlined"), ("inline", "quick-glue", "an inlined callee may need the optimiser"),
    ("const-tables", "inline", "a function in a table is needed whether or not it is inlined"),
    ("half-gather", "frame-slots", "it reads addresses and checks as the translator writes them"),
    ("access-merge", "simd-fuse", "a load that has been split no longer matches the store before it"),
    ("frame-slots", "access-merge", "a merged access may span slots that would move to registers apart"),
    ("merge-checks", "scalar-chain", "a range may rest on a check, so no check may be weakened afterwards"),
    ("merge-checks", "scaled-index", "a range may rest on a check, so no check may be weakened afterwards"),
    ("scaled-index", "outline", "a part knows nothing of its inputs' ranges"),
    ("place-loads", "scaled-index", "an address may rely on an earlier access, so no load may move afterwards"),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|pass| pass.name)
}

impl Pass {
    pub fn runs_on(&self, env: &Env<'_>, function: u32) -> bool {
        self.is_enabled(env.options)
            && !(env.plan.glue.contains(&function) && quick_glue::SKIPPED.contains(&self.name))
    }

    pub fn is_enabled(&self, options: &Options) -> bool {
        !options.disable.contains(self.name)
    }
}

/// What a module pass looks at.
pub struct Program<'a> {
    pub module: &'a Module<'a>,
    pub facts: &'a Facts,
    pub options: &'a Options,
}

/// What a function pass works on. It holds no unreachable block and no alias of a value when a
/// pass starts.
pub struct Unit<'a> {
    pub env: &'a Env<'a>,
    pub cpu: Cpu,
    /// The module's function that this is, or is a part of.
    pub index: u32,
    pub func: &'a mut Function,
    pub parts: &'a mut Parts,
}

/// Functions that passes have split off. Each goes through the rest of the table on its own.
#[derive(Default)]
pub struct Parts {
    made: u32,
    pub pending: Vec<(Symbol, Function)>,
}

impl Unit<'_> {
    /// A name for a new function, to be pushed to `parts.pending`. Like any guest function it
    /// takes the context first.
    pub fn name_part(&mut self) -> Symbol {
        self.parts.made += 1;
        Symbol::Part {
            parent: self.index,
            number: self.parts.made - 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_keeps_its_order() {
        let position = |name: &str| names().position(|known| known == name).unwrap();
        for (earlier, later, why) in ORDER {
            assert!(
                position(earlier) < position(later),
                "{earlier} before {later}: {why}"
            );
        }
        assert!(
            quick_glue::SKIPPED
                .iter()
                .all(|skipped| names().any(|name| name == *skipped))
        );
        assert!(PASSES.is_sorted_by_key(|pass| match pass.stage {
            Stage::Module { .. } => 0,
            Stage::Early(_) => 1,
            Stage::Late(_) => 2,
            Stage::Machine => 3,
        }));
    }
}
