//! The optimisations, as one table. Dumps, the counts in a report and the `disable` key all read it.
//!
//! Module passes decide how the module is translated. Then each function goes through the early
//! passes, Cranelift's optimiser and the late passes, and is lowered without further optimising.

use self::Stage::{Early, Late, Machine};
use crate::compiler::ir::{Env, Glue, Plan, Symbol, wide};
use crate::compiler::passes::loops::{outline, unroll, versions};
use crate::compiler::passes::{Program, Unit, memory::*, module::*, scalar::*, vector::*};
use crate::compiler::translate::Tally;
use crate::compiler::x86;
use crate::options::Options;

// The steps between the passes, which cannot be disabled.
pub const TRANSLATE: &str = "translate";
pub const OPTIMIZE: &str = "optimize";
/// Its dump is what is lowered: the last pass's output, with the stack checks.
pub const LOWER: &str = "lower";
pub const DECODE: &str = "decode";
pub const ENCODE: &str = "encode";
/// Making the baseline variant's code of the better one's.
pub const BASELINE: &str = "baseline";
pub const VERIFY: &str = "verify";

pub const REALLOCATE: &str = "reallocate";

/// Which passes a function gets. It gets fewer each time that the verifier refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// None, and no optimiser. Each check is made so that it can be proved on the spot.
    Least,
    /// None of those that leave code whose safety takes a long argument.
    Plain,
    Full,
}

pub struct Pass {
    pub name: &'static str,
    pub stage: Stage,
    /// The first kind of function, if any, on which it is not worth its time.
    skips: Option<Glue>,
    pub leaves: Mess,
    /// Whether it makes addresses that only an earlier branch keeps in bounds.
    trusts_branches: bool,
    /// Whether what it leaves cannot be traced to all of its lines and callers.
    loses_lines: bool,
    /// The least at which it runs.
    pub effort: Effort,
    /// Whether what it writes may suit only the CPU variant at hand.
    pub is_for_one_cpu: bool,
    /// Whether a hurried backend goes without it.
    pub is_costly: bool,
}

/// What the pipeline must tidy up after a pass's rewrites. Each includes the ones before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mess {
    Nothing,
    Aliases,
    UnreachableBlocks,
}

/// A function returns the number of its rewrites.
pub enum Stage {
    /// Adds to the plan. The translator does the rewriting, and the tally shows how much.
    Module(Planner, fn(&Tally) -> u64),
    /// Before Cranelift's optimiser.
    Early(fn(&mut Unit<'_>) -> u64),
    /// After it.
    Late(fn(&mut Unit<'_>) -> u64),
    /// On x86-64 code, after lowering.
    Machine(MachinePass),
}

type Planner = fn(&Program<'_>, &mut Plan);
type MachinePass = fn(&mut x86::Body) -> u64;

const fn pass(name: &'static str, stage: Stage) -> Pass {
    Pass {
        name,
        skips: None,
        leaves: Mess::UnreachableBlocks,
        trusts_branches: false,
        loses_lines: matches!(stage, Machine(_)),
        effort: Effort::Plain,
        is_for_one_cpu: false,
        is_costly: false,
        stage,
    }
}

const fn planned(name: &'static str, run: Planner, count: fn(&Tally) -> u64) -> Pass {
    pass(name, Stage::Module(run, count))
}

/// Runs top to bottom.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    planned("const-globals", const_globals::run, |tally| tally.folded_globals),
    planned("const-tables", const_tables::run, |tally| tally.constant_table_calls),
    planned("devirtualize", devirtualize::run, |tally| tally.devirtualized_calls),
    planned("dead-params", dead_params::run, |tally| tally.dropped_params),
    planned("small-copies", |_, plan| plan.inline_copy_bytes = 128, |tally| tally.inline_copies),
    planned("profile", |_, plan| plan.follow_profile = true, |tally| tally.profiled),
    planned("inline", inline::run, |tally| tally.inlined_calls).losing_lines(),
    planned("quick-glue", quick_glue::run, |tally| tally.glue_functions),
    planned("thread-dispatch", |_, plan| plan.thread_dispatch = true, |tally| tally.threaded_jumps),
    planned("dead-functions", |_, plan| plan.drop_dead_functions = true, |tally| tally.dropped_functions),
    pass(half_gather::NAME, Early(half_gather::run)).for_one_cpu(),
    pass("unroll", Early(unroll::run)).skipping(Glue::Short).costly(),
    pass("frame-slots", Early(frame_slots::run)),
    pass("promote-globals", Early(promote_globals::run)).skipping(Glue::Short).leaving(Mess::Aliases),
    pass("access-merge", Early(access_merge::run)).skipping(Glue::Short).leaving(Mess::Aliases).costly(),
    pass("simd-fuse", Early(simd_fuse::run)).skipping(Glue::Short).for_one_cpu(),
    pass("thread-jumps", Early(thread_jumps::run)).costly(),
    pass("switches", Early(switches::run)),
    pass(simplify::NAME, Late(simplify::run)).skipping(Glue::Long),
    pass("merge-checks", Late(merge_checks::run)).subtle(),
    pass("pack-lanes", Late(pack_lanes::run)).skipping(Glue::Short).leaving(Mess::Nothing).subtle().for_one_cpu(),
    pass("scalar-chain", Late(scalar_chain::run)).trusting_branches().skipping(Glue::Short).leaving(Mess::Aliases).subtle().costly(),
    pass("cold-paths", Late(cold_paths::run)).leaving(Mess::Nothing),
    pass("vectorize", Late(versions::vectorize)).trusting_branches().skipping(Glue::Long).leaving(Mess::Aliases).subtle().costly(),
    pass("loop-pointers", Late(versions::use_pointers)).trusting_branches().skipping(Glue::Long).leaving(Mess::Aliases).subtle().costly(),
    pass("split-conditions", Late(split_conditions::run)).skipping(Glue::Long).leaving(Mess::Nothing),
    pass("place-loads", Late(place_loads::run)).skipping(Glue::Short).leaving(Mess::Nothing).costly(),
    pass("outline", Late(outline::run)).subtle().losing_lines(),
    pass(wide::PASS, Late(widen::run)).losing_lines().trusting_branches().leaving(Mess::Nothing).subtle().for_one_cpu(),
    pass("scaled-index", Late(scaled_index::run)).trusting_branches().skipping(Glue::Short).leaving(Mess::Aliases).subtle().costly(),
    pass("segment", Machine(x86::segment)).trusting_branches().skipping(Glue::Long).subtle().costly(),
    pass(REALLOCATE, Machine(x86::reallocate)).skipping(Glue::Long).costly(),
    pass("arrange", Machine(x86::arrange)).skipping(Glue::Long).costly(),
    pass("polish", Machine(x86::polish)).costly(),
];

/// (earlier, later, why). A test holds [`PASSES`] to these.
#[cfg(test)]
#[rustfmt::skip]
const ORDER: &[(&str, &str, &str)] = &[
    ("profile", "inline", "hot calls are inlined"),
    ("inline", "quick-glue", "an inlined callee may need the optimiser"),
    ("const-tables", "devirtualize", "it reads the tables' contents"),
    ("const-tables", "inline", "a function in a table is needed whether or not it is inlined"),
    ("half-gather", "frame-slots", "it reads addresses and checks as the translator writes them"),
    ("unroll", "frame-slots", "a counter that indexes the frame becomes a constant"),
    ("access-merge", "simd-fuse", "a load that has been split no longer matches the store before it"),
    ("promote-globals", "simd-fuse", "a global must still be read whole"),
    ("frame-slots", "access-merge", "a merged access may span slots that would move to registers apart"),
    ("frame-slots", "thread-jumps", "a frame's address may not be merged with a copy of it"),
    ("frame-slots", "switches", "a merged case would index the frame by a variable"),
    ("thread-jumps", "switches", "a table is decided in one step"),
    ("merge-checks", "scalar-chain", "a range may rest on a check, so no check may be weakened afterwards"),
    ("merge-checks", "scaled-index", "a range may rest on a check, so no check may be weakened afterwards"),
    ("outline", "widen", "a wide value cannot be passed to a part"),
    ("widen", "scaled-index", "an address may rely on an earlier access, so no load may move afterwards"),
    ("simplify", "pack-lanes", "accesses must share their address"),
    ("segment", "reallocate", "it says where sums may be folded"),
    ("place-loads", "scaled-index", "an address may rely on an earlier access, so no load may move afterwards"),
];

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|pass| pass.name)
}

pub fn planned_rewrites(tally: &Tally) -> impl Iterator<Item = (&'static str, u64)> {
    PASSES.iter().filter_map(|pass| match pass.stage {
        Stage::Module(_, count) => Some((pass.name, count(tally))),
        _ => None,
    })
}

pub fn machine_passes() -> impl Iterator<Item = (&'static Pass, MachinePass)> {
    PASSES.iter().filter_map(|pass| match pass.stage {
        Machine(run) => Some((pass, run)),
        _ => None,
    })
}

impl Pass {
    const fn skipping(mut self, glue: Glue) -> Self {
        self.skips = Some(glue);
        self
    }

    const fn for_one_cpu(mut self) -> Self {
        self.is_for_one_cpu = true;
        self
    }

    const fn costly(mut self) -> Self {
        self.is_costly = true;
        self
    }

    const fn subtle(mut self) -> Self {
        self.effort = Effort::Full;
        self
    }

    const fn leaving(mut self, mess: Mess) -> Self {
        self.leaves = mess;
        self
    }

    const fn losing_lines(mut self) -> Self {
        self.loses_lines = true;
        self
    }

    const fn trusting_branches(mut self) -> Self {
        self.trusts_branches = true;
        self
    }

    pub fn runs_on(&self, env: &Env<'_>, symbol: Symbol) -> bool {
        let glue = symbol.function().and_then(|it| env.plan.glue.get(&it));
        self.is_enabled(env.options) && self.skips.zip(glue).is_none_or(|(first, it)| *it < first)
    }

    pub fn works_on_machine_code(&self) -> bool {
        matches!(self.stage, Machine(_))
    }

    pub fn is_enabled(&self, options: &Options) -> bool {
        !(options.disable.contains(self.name)
            || self.trusts_branches && options.mask_addresses
            || self.loses_lines && options.debug)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_keeps_its_order() {
        let position = |name: &str| pass_names().position(|known| known == name).unwrap();
        for (earlier, later, why) in ORDER {
            assert!(
                position(earlier) < position(later),
                "{earlier} before {later}: {why}"
            );
        }

        assert!(PASSES.is_sorted_by_key(|pass| match pass.stage {
            Stage::Module(..) => 0,
            Stage::Early(_) => 1,
            Stage::Late(_) => 2,
            Stage::Machine(_) => 3,
        }));
    }
}
