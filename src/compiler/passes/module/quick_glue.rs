//! Finds the functions that are not worth optimising, which then compile in about half the time.
//!
//! Most of a large module is glue: code that calls something every few instructions and hardly
//! loops. Its time goes to those calls and to fetching it, and its own compiler has optimised it
//! already. Such a function skips the passes that look into arithmetic, and a long one the costliest
//! of the others.
//!
//! Declines for a small function, for one with vectors, for one that a profile has seen running,
//! and wherever accesses have bounds checks to merge.

use crate::compiler::ir::{Glue, Plan};
use crate::compiler::passes::Program;
use crate::options::Bounds;

const FEWEST_INSTRUCTIONS: u32 = 60;
const LONG: u32 = 300;
/// Glue has a call for this many instructions, or more often.
const CALL_DISTANCE: u32 = 80;

pub fn looks_like_glue(program: &Program<'_>, plan: &Plan, index: u32) -> bool {
    let function = &program.facts.functions[index as usize];
    let profile = plan.profile(program.options);
    // In C++, handlers mean locals to destroy, and a loop that makes those is not tight.
    let manages_objects = function.catches && function.instructions >= LONG && !function.dispatches;
    function.instructions >= FEWEST_INSTRUCTIONS
        && function.calls.len() as u32 >= function.instructions.div_ceil(CALL_DISTANCE)
        && (3 * function.instructions_in_loops < 2 * function.instructions || manages_objects)
        && profile.is_none_or(|profile| profile.count(program.module.body_offset(index)) == 0)
}

pub fn run(program: &Program<'_>, plan: &mut Plan) {
    let Program {
        module,
        facts,
        options,
    } = *program;
    if options.bounds == Bounds::Explicit
        || module
            .memories
            .iter()
            .any(|memory| memory.is_64 || !memory.can_be_guarded())
    {
        return;
    }
    let mut computes: Vec<bool> = facts
        .functions
        .iter()
        .map(|function| function.has_vectors)
        .collect();
    for index in facts.graph.bottom_up.iter().copied() {
        let function = &facts.functions[index as usize];
        let mut inlined = function
            .calls
            .iter()
            .filter(|call| plan.inlined_calls.contains(&call.offset));
        computes[index as usize] |= inlined.any(|call| computes[call.callee as usize]);
        if looks_like_glue(program, plan, index) && !computes[index as usize] {
            let is_long = function.instructions >= LONG;
            plan.glue
                .insert(index, if is_long { Glue::Long } else { Glue::Short });
        }
    }
}
