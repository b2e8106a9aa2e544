//! The decisions that whole-module passes make and the translator carries out.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use cranelift_codegen::ir::Signature;

use crate::abi::info::{ConstOp, Element, Item};
use crate::options::Options;
use crate::profile::Profile;
use crate::wasm::{Facts, Module, ParamSet, function_of};

/// The default plan translates every instruction as it stands.
#[derive(Debug, Default)]
pub struct Plan {
    /// The bits of each global that never changes.
    pub constant_globals: BTreeMap<u32, u128>,
    /// The functions in each table that never changes and that only `call_indirect` reads. Such
    /// a table is data in the library, and no instance has a copy.
    pub constant_tables: BTreeMap<u32, Vec<Option<u32>>>,
    /// Whether a call through one of those may end up in another instance.
    pub constant_tables_lead_out: bool,
    /// What a call can reach, by such a table and the position of the called type.
    pub callees: BTreeMap<(u32, u32), Callees>,
    /// The parameters that each function is compiled and called without.
    pub dead_params: BTreeMap<u32, ParamSet>,
    /// A copy or fill of a constant length up to this becomes loads and stores.
    pub inline_copy_bytes: u64,
    /// The offsets in the module of the calls that are replaced by their callee's body, wherever
    /// the caller's own body ends up. They form no cycle.
    pub inlined_calls: BTreeSet<u32>,
    /// Whether a branch to a loop that only dispatches on a known state goes to that state.
    pub thread_dispatch: bool,
    pub follow_profile: bool,
    /// The functions that are not worth optimising.
    pub glue: BTreeMap<u32, Glue>,
    /// Whether only the functions that something reaches are compiled.
    pub drop_dead_functions: bool,
    pub half_tables: HalfTablePlan,
    /// The position of each function that can be referred to at run time among all such.
    pub references: BTreeMap<u32, u32>,
}

/// The entries of one type in a constant table.
#[derive(Debug)]
pub struct Callees {
    /// Their indices, if no other entry lies between them.
    pub run: Option<Range<u32>>,
    /// Their function, if they all hold the same.
    pub only: Option<u32>,
}

/// A table of every half-precision float as an `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HalfTable {
    pub memory: u32,
    pub address: u32,
}

#[derive(Debug, Default)]
pub struct HalfTablePlan {
    /// Those whose look-ups `half-gather` replaces.
    pub tables: Vec<HalfTable>,
    /// The offsets in the module of the stores that may reach one.
    pub watched_stores: BTreeSet<u32>,
}

/// A function that spends its time in calls. A long one does little of its code in each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Glue {
    Short,
    Long,
}

impl Plan {
    pub fn dropped_params(&self, function: u32) -> ParamSet {
        self.dead_params.get(&function).copied().unwrap_or_default()
    }

    /// How a function is defined and directly called.
    pub fn signature(&self, module: &Module<'_>, function: u32) -> Signature {
        let mut signature = super::signature(module.function_type(function));
        let declared = signature.params.split_off(1);
        (signature.params).extend(self.dropped_params(function).omit_from(declared));
        signature
    }

    /// For each function, whether anything but a direct call can reach it.
    pub fn escaping(&self, module: &Module<'_>, facts: &Facts, options: &Options) -> Vec<bool> {
        let mut escapes = vec![false; module.functions.len()];
        let in_tables = self.constant_tables.values().flatten().flatten().copied();
        for function in in_tables.chain(self.referenced_functions(module, facts, options)) {
            escapes[function as usize] = true;
        }
        escapes
    }

    pub fn profile<'a>(&self, options: &'a Options) -> Option<&'a Profile> {
        options.profile.as_ref().filter(|_| self.follow_profile)
    }

    /// Whether a segment only fills a constant table, so that no instance needs it.
    pub fn absorbs(&self, segment: &crate::abi::info::Segment<Vec<Element>>) -> bool {
        segment
            .active
            .as_ref()
            .is_some_and(|place| self.constant_tables.contains_key(&place.target))
    }

    /// The functions that the host or another instance could come to hold.
    pub fn referenced_functions(
        &self,
        module: &Module<'_>,
        facts: &Facts,
        options: &Options,
    ) -> BTreeSet<u32> {
        let exported = module
            .kept_exports(options)
            .filter_map(|export| match export.item {
                Item::Func(index) => Some(index),
                _ => None,
            });
        let fills = (0..)
            .zip(&module.tables)
            .filter(|(index, _)| !self.constant_tables.contains_key(index));
        let segments = module
            .elements
            .iter()
            .filter(|segment| !self.absorbs(segment));
        let elements = fills
            .flat_map(|(_, table)| &table.fill)
            .chain(segments.flat_map(|segment| &segment.contents));
        let in_tables = elements.filter_map(function_of);
        let in_globals = module
            .globals
            .iter()
            .flat_map(|global| global.value.iter().flatten())
            .filter_map(|op| match op {
                ConstOp::Func(index) => Some(*index),
                _ => None,
            });

        exported
            .chain(in_tables)
            .chain(in_globals)
            .chain(facts.references())
            .chain(module.start)
            .collect()
    }
}

/// The layout of a constant table's entry: the code's address, then its type.
pub struct TableEntry;

impl TableEntry {
    pub const SIZE: usize = 16;
    pub const TYPE: i32 = 8;

    /// What an entry holds for the type at `position`, or for null.
    pub fn type_tag(position: Option<u32>) -> u32 {
        position.map_or(0, |position| position + 1)
    }
}
