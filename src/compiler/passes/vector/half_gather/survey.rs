//! Decides, for the whole module, which tables may be replaced and which stores must be watched.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::ir::Function;
use rayon::prelude::*;

use super::lookups::groups;
use super::pointers::{Pointers, Summary};
use crate::abi::half::{TABLE_BYTES, to_f32_bits};
use crate::compiler::ir::{Env, HalfTable, HalfTablePlan, Plan};
use crate::compiler::translate::translate;
use crate::wasm::function_of;

/// Each costs a comparison at every watched write.
const MOST_TABLES: usize = 2;

pub fn survey(env: &Env<'_>) -> HalfTablePlan {
    if env.options.exact || env.options.disable.contains(super::NAME) {
        return HalfTablePlan::default();
    }
    let mut tables = candidates(env);
    tables.retain(|&table| !starts_as_another_table(env, table));
    tables.truncate(MOST_TABLES);
    if tables.is_empty() {
        return HalfTablePlan::default();
    }
    // Without inlining, each body is read once.
    let plan = Plan {
        constant_globals: env.plan.constant_globals.clone(),
        references: env.plan.references.clone(),
        ..Plan::default()
    };
    let plain = Env {
        plan: &plan,
        ..*env
    };
    let addresses: Vec<u32> = tables.iter().map(|table| table.address).collect();
    let summaries = functions(env).map(|index| match env.module.body(index) {
        Some(_) => Summary::new(&plain, &translated(&plain, index), &addresses),
        None => Summary::default(),
    });
    let pointers = Pointers::new(summaries.collect());
    let elements = env.module.elements.iter().flat_map(|it| &it.contents);
    let in_tables = elements.filter_map(function_of);
    let called_indirectly = BTreeSet::from_iter(in_tables.chain(env.facts.references()));
    let has_unknown_callers = |function| called_indirectly.contains(&function);
    tables.retain(|table| !pointers.escapes(table.address, has_unknown_callers));
    if tables.is_empty() {
        return HalfTablePlan::default();
    }
    HalfTablePlan {
        tables,
        watched_stores: pointers.stores(),
    }
}

fn functions(env: &Env<'_>) -> impl IndexedParallelIterator<Item = u32> {
    (0..env.module.functions.len() as u32).into_par_iter()
}

fn translated(env: &Env<'_>, index: u32) -> Function {
    let (mut func, _) = translate(env, index);
    func.dfg.resolve_all_aliases();
    func
}

/// The tables that groups of look-ups name, the most used first.
fn candidates(env: &Env<'_>) -> Vec<HalfTable> {
    let facts = &env.facts.functions;
    let suspects = functions(env).filter(|&index| {
        let own = &facts[index as usize];
        let callees = own.calls.iter().map(|call| &facts[call.callee as usize]);
        own.places_floats
            && std::iter::once(own)
                .chain(callees)
                .any(|facts| facts.takes_halves)
    });
    let named = suspects.flat_map_iter(|index| {
        let groups = groups(env, &translated(env, index));
        groups.into_iter().map(|group| group.table)
    });
    let mut counts: BTreeMap<HalfTable, usize> = BTreeMap::new();
    for table in named.collect::<Vec<_>>() {
        *counts.entry(table).or_default() += 1;
    }
    let mut tables: Vec<HalfTable> = counts.keys().copied().collect();
    tables.sort_by_key(|table| std::cmp::Reverse(counts[table]));
    // Looking at the data costs time for each.
    tables.truncate(8 * MOST_TABLES);
    tables
}

/// Whether the data segments put something there that is neither zeros nor the exact table.
fn starts_as_another_table(env: &Env<'_>, table: HalfTable) -> bool {
    let (start, mut image) = (u64::from(table.address), vec![0; TABLE_BYTES as usize]);
    for segment in &env.module.data {
        let place = segment
            .active
            .as_ref()
            .filter(|place| place.target == table.memory);
        let Some(offset) = place.and_then(|place| place.constant_offset()) else {
            continue;
        };
        let end = offset
            .saturating_add(segment.contents.len() as u64)
            .min(start + TABLE_BYTES);
        for address in offset.max(start)..end {
            image[(address - start) as usize] = segment.contents[(address - offset) as usize];
        }
    }
    let exact = (0..=u16::MAX).flat_map(|half| to_f32_bits(half).to_le_bytes());
    image.iter().any(|&byte| byte != 0) && !exact.eq(image)
}
