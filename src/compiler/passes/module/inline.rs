//! Chooses the calls that the translator replaces with their callee's body.
//!
//! The module's own compiler has inlined already, but by the costs of a native call. Here a call
//! also saves more registers and checks the stack, so it pays to go somewhat further.
//!
//! Sizes count instructions, those of inlined callees included. Callees are settled first.
//!
//! Declines for an import, for a call that closes a cycle, for a callee that never returns or has
//! a tail call (whose frame must really go away), and once the caller has grown too far.

use std::collections::BTreeSet;

use super::quick_glue::looks_like_glue;
use crate::compiler::ir::Plan;
use crate::compiler::passes::Program;
use crate::wasm::{Call, Facts, FunctionFacts};

/// No larger than the call itself.
const TINY: u32 = 6;
/// About the size of the call and of what is saved around it.
const ALWAYS: u32 = 16;
const IN_A_LOOP: u32 = 100;
/// For a call in a small function, times the square root of its caller's popularity.
const IN_A_POPULAR_CALLER: f32 = 45.0;
const MOST_FOR_POPULARITY: u32 = 300;
const SMALL_CALLER: u32 = 300;
/// A call in a loop counts as this many.
const TURNS: f32 = 3.0;
/// For a callee that nothing else needs, so that the module does not grow.
const ONLY_CALL: u32 = 400;
/// For a call that a profile shows to make up at least one in `HOT_SHARE` of all.
const HOT: u32 = 300;
const HOT_SHARE: u64 = 2000;
const LARGEST_CALLER: u32 = 20_000;
/// The translator recurses this deep.
const DEEPEST: u32 = 6;

/// The module may grow by this fraction of its size, and by a little more. Compile time follows.
const GROWTH_SHARE: u64 = 10;
const FREE_GROWTH: u64 = 3000;

/// Lowers the sizes that are worth inlining by a quarter until the growth is affordable.
pub fn run(program: &Program<'_>, plan: &mut Plan) {
    let sizes = program
        .facts
        .functions
        .iter()
        .map(|it| u64::from(it.instructions));
    let affordable = sizes.sum::<u64>() / GROWTH_SHARE + FREE_GROWTH;
    let weighed = Weighed::new(program, plan);
    for percent in [100, 75, 56, 42, 32, 24] {
        let growth;
        (plan.inlined_calls, growth) = choose(program, plan, &weighed, percent);
        if growth <= affordable {
            break;
        }
    }
}

/// What is the same whatever sizes are worth inlining.
struct Weighed {
    /// By function.
    needed_anyway: Vec<bool>,
    is_glue: Vec<bool>,
    /// A call that a profile has seen more often is hot.
    hot_runs: u64,
    /// By function, the size that its popularity makes worth inlining into it.
    earned: Vec<u32>,
}

/// A guess at how often each function runs. One that is called from many places, or from such a
/// function, runs often, and what is inlined into it is copied once for all of them.
fn popularity(facts: &Facts) -> Vec<f32> {
    let mut popularity = vec![1.0f32; facts.functions.len()];
    for caller in facts.graph.bottom_up.iter().rev().map(|it| *it as usize) {
        // Most calls are conditional, so a long chain must not multiply.
        let own = popularity[caller].sqrt();
        for call in &facts.functions[caller].calls {
            popularity[call.callee as usize] += own * if call.loop_depth > 0 { TURNS } else { 1.0 };
        }
    }
    popularity
}

impl Weighed {
    fn new(program: &Program<'_>, plan: &Plan) -> Self {
        let functions = &program.facts.functions;
        let calls = functions.iter().flat_map(|function| &function.calls);
        let all_runs = plan.profile(program.options).map_or(0, |profile| {
            let runs = calls.map(|call| profile.count(call.offset));
            runs.fold(0, u64::saturating_add)
        });
        let is_glue = |index| looks_like_glue(program, plan, index);
        let is_guessing = plan.profile(program.options).is_none();
        let earned = |(function, popularity): (&FunctionFacts, f32)| {
            let size = ((IN_A_POPULAR_CALLER * popularity.sqrt()) as u32).min(MOST_FOR_POPULARITY);
            size * u32::from(is_guessing && function.instructions < SMALL_CALLER)
        };
        Self {
            earned: (functions.iter().zip(popularity(program.facts)).map(earned)).collect(),
            needed_anyway: plan.escaping(program.module, program.facts, program.options),
            is_glue: (0..functions.len() as u32).map(is_glue).collect(),
            hot_runs: all_runs / HOT_SHARE,
        }
    }
}

/// Returns the calls' offsets, and the growth that no profile vouches for.
fn choose(
    program: &Program<'_>,
    plan: &Plan,
    weighed: &Weighed,
    percent: u32,
) -> (BTreeSet<u32>, u64) {
    let Program { module, facts, .. } = *program;
    let (graph, mut chosen) = (&facts.graph, BTreeSet::new());
    // Locals count, since each must be zeroed.
    let mut size: Vec<u32> = facts
        .functions
        .iter()
        .map(|function| function.instructions + function.locals / 2)
        .collect();
    let profile = plan.profile(program.options);
    let runs = |call: &Call| profile.map(|profile| profile.count(call.offset));

    let (mut depth, mut growth) = (vec![0; facts.functions.len()], 0);
    for caller in graph.bottom_up.iter().map(|caller| *caller as usize) {
        let own = &facts.functions[caller];
        // Bounds the module's growth by a constant factor, whatever its shape.
        let budget = (2 * size[caller] + ONLY_CALL).min(LARGEST_CALLER);
        let is_glue = weighed.is_glue[caller];
        let mut calls: Vec<&Call> = own
            .calls
            .iter()
            .filter(|_| !own.has_tail_call && !own.never_returns)
            .collect();
        calls.sort_by_key(|call| {
            (
                std::cmp::Reverse((runs(call), call.loop_depth)),
                size[call.callee as usize],
            )
        });
        for call in calls {
            let callee = call.callee as usize;
            let possible = module.body(call.callee).is_some()
                && graph.level[callee] < graph.level[caller]
                && !facts.functions[callee].has_tail_call
                && !facts.functions[callee].never_returns
                && depth[callee] < DEEPEST;
            let is_only_call = graph.call_sites[callee] == 1 && !weighed.needed_anyway[callee];
            let is_hot = runs(call) > Some(weighed.hot_runs);
            let scaled = |size: u32| (size * percent / 100).max(TINY);
            let worthwhile = match (is_only_call, call.loop_depth) {
                _ if is_glue && call.loop_depth == 0 => scaled(ALWAYS),
                _ if is_glue => scaled(IN_A_LOOP / 2),
                (true, _) if facts.functions[callee].loops == 0 => ONLY_CALL,
                _ if is_hot => HOT,
                _ if profile.is_some() => scaled(ALWAYS),
                (_, 0) => scaled(ALWAYS),
                // An interpreter's loop is most of its time, so others give way before its leaves.
                _ if own.dispatches && facts.functions[callee].calls.is_empty() => IN_A_LOOP,
                _ => scaled(IN_A_LOOP),
            };
            let worthwhile = worthwhile.max(scaled(weighed.earned[caller]));
            if possible && size[callee] <= worthwhile && size[caller] + size[callee] <= budget {
                chosen.insert(call.offset);
                size[caller] += size[callee];
                depth[caller] = depth[caller].max(depth[callee] + 1);
                if !is_only_call && !is_hot {
                    growth += u64::from(size[callee].saturating_sub(TINY / 2));
                }
            }
        }
    }
    (chosen, growth)
}
