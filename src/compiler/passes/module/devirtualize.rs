//! Uses the called type to narrow down where a call through a constant table can go.
//!
//! before: check the index, load and check the type, load the code, call it
//! after: one comparison of the index, where the type's entries lie together; and a direct call,
//! where they all hold one function
//!
//! Sound because the table never changes, so an index passes the bounds, null and type checks
//! exactly if it is that of one of these entries. Any other index makes those checks out of line,
//! and so gets the same trap.
//!
//! Declines for a type that the table lacks, and for one whose entries differ and lie apart.

use crate::compiler::ir::{Callees, Plan};
use crate::compiler::passes::Program;

pub fn run(program: &Program<'_>, plan: &mut Plan) {
    for (table, entries) in &plan.constant_tables {
        for (index, entry) in (0..).zip(entries) {
            let Some(function) = *entry else { continue };
            let ty = program.module.functions[function as usize];
            let callees = plan.callees.entry((*table, ty)).or_insert(Callees {
                run: Some(index..index),
                only: Some(function),
            });
            callees.only.take_if(|only| *only != function);
            let adjoining = callees.run.take().filter(|run| run.end == index);
            callees.run = adjoining.map(|run| run.start..index + 1);
        }
    }
    plan.callees
        .retain(|_, callees| callees.run.is_some() || callees.only.is_some());
}
