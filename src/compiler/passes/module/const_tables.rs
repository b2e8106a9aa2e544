//! Makes a table that never changes into data of the library, which no instance has to build.
//!
//! before: `call_indirect` loads the table's length, its entries, a reference, and from that the
//! type, the code and the context.    after: it loads the type and the code; and with a constant
//! index it is a direct call.
//!
//! Sound because the table's contents are known once it is instantiated, and the bounds, null and
//! type checks stay, unless all three are known to succeed.
//!
//! Declines when the table is imported or exported, when any instruction but `call_indirect` and
//! `table.size` uses it, or when a segment's offset or entry is not constant or does not fit.

use std::collections::{BTreeMap, BTreeSet};

use crate::abi::RefType;
use crate::abi::info::{Element, Item};
use crate::compiler::ir::Plan;
use crate::compiler::passes::Program;

/// Over all tables. A few bytes of a module can ask for millions of entries.
const MOST_ENTRIES: u64 = 1 << 20;

pub fn run(program: &Program<'_>, plan: &mut Plan) {
    let module = program.module;
    let exported = module
        .kept_exports(program.options)
        .filter_map(|export| match export.item {
            Item::Table(index) => Some(index),
            _ => None,
        });
    let accessed = program
        .facts
        .functions
        .iter()
        .flat_map(|function| &function.tables_accessed);
    let exposed: BTreeSet<u32> = accessed.copied().chain(exported).collect();
    let mut room = MOST_ENTRIES;
    let mut tables = BTreeMap::new();
    for (index, table) in (0..).zip(&module.tables) {
        let private = !exposed.contains(&index) && table.ty.element.top() == RefType::FUNC;
        if let Some(fill) = table
            .fill
            .and_then(function)
            .filter(|_| private && table.ty.minimum <= room)
        {
            room -= table.ty.minimum;
            tables.insert(index, vec![fill; table.ty.minimum as usize]);
        }
    }
    for segment in &module.elements {
        let Some(place) = &segment.active else {
            continue;
        };
        let Some(entries) = tables.get_mut(&place.target) else {
            continue;
        };
        if copy(entries, place.constant_offset(), &segment.contents).is_none() {
            tables.remove(&place.target);
        }
    }
    let mut functions = tables.values().flatten().flatten();
    plan.constant_tables_lead_out =
        functions.any(|function| program.facts.functions[*function as usize].has_tail_call);
    plan.constant_tables = tables;
}

fn copy(entries: &mut [Option<u32>], offset: Option<u64>, elements: &[Element]) -> Option<()> {
    let target = entries
        .get_mut(usize::try_from(offset?).ok()?..)?
        .get_mut(..elements.len())?;
    target
        .iter_mut()
        .zip(elements)
        .try_for_each(|(entry, element)| function(*element).map(|function| *entry = function))
}

/// What an element holds, if that is known before instantiation.
fn function(element: Element) -> Option<Option<u32>> {
    match element {
        Element::Null => Some(None),
        Element::Func(index) => Some(Some(index)),
        Element::Global(_) => None,
    }
}
