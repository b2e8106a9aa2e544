//! Compiles a function without the parameters that it never reads, and calls it without them.
//!
//! Sound because only direct calls reach the function, and the translator writes those, tail calls
//! included, by the same plan as its definition. An argument's instructions still run, with their
//! effects and traps. The parameter becomes a local, which is written before any read. An inlined
//! body has no signature, and the function passes see only the IR's own.
//!
//! Declines for an import, for a function that a kept export, a table, `ref.func` or the start
//! section names, and past the 64th parameter.

use crate::compiler::ir::Plan;
use crate::compiler::passes::Program;

pub fn run(program: &Program<'_>, plan: &mut Plan) {
    let escapes = plan.escaping(program.module, program.facts, program.options);
    plan.dead_params = (0..)
        .zip(&program.facts.functions)
        .map(|(index, function)| (index, function.unread_params))
        .filter(|(index, unread)| !unread.is_empty() && !escapes[*index as usize])
        .collect();
}
