//! Replaces a read of a global that never changes with its value.
//!
//! before: `global.get $g`    after: `i32.const 1024`, where `$g` starts as 1024
//!
//! Sound because only `global.set` in this module, or whoever imports the global, can change it.
//!
//! Declines for an import, a reference, a value that depends on an import, and a mutable global
//! that is exported or that any instruction sets.

use std::collections::BTreeSet;

use crate::abi::info::Item;
use crate::compiler::ir::Plan;
use crate::compiler::passes::Program;

pub fn run(program: &Program<'_>, plan: &mut Plan) {
    let module = program.module;
    let exported = module
        .kept_exports(program.options)
        .filter_map(|export| match export.item {
            Item::Global(index) => Some(index),
            _ => None,
        });
    let written = program
        .facts
        .functions
        .iter()
        .flat_map(|function| &function.globals_written);
    let exposed: BTreeSet<u32> = written.copied().chain(exported).collect();
    let fixed = (0..)
        .zip(&module.globals)
        .filter(|(index, global)| !global.ty.mutable || !exposed.contains(index));
    plan.constant_globals
        .extend(fixed.filter_map(|(index, _)| Some((index, module.initial_number(index)?))));
}
