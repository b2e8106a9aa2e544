//! Follows a table's address through the whole module, to the stores that it may reach.
//!
//! A pointer starts at a constant in or next to the table, and passes through additions, masks,
//! selections, block parameters, and the arguments and results of direct calls. Such a constant
//! is often just a number, which is why a store that it reaches compares its address at run time.
//!
//! The address of one half's entry is a pointer into the table's middle, which the convention lets
//! pass through memory. Asyncify saves it there with every other local.

use std::collections::BTreeSet;

use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value};
use cranelift_codegen::isa::CallConv;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lookups::is_entry_offset;
use super::place::Place;
use crate::abi::half::TABLE_BYTES;
use crate::compiler::ir::analysis::{edges, instructions};
use crate::compiler::ir::matching::{constant, direct_callee};
use crate::compiler::ir::{Env, Mark, Region, Symbol};

/// How far outside the table a constant still counts, as loops that count towards an end have.
const MARGIN: i64 = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Derives(Value),
    /// It is added to four times a half.
    FindsEntry(Value),
    Argument {
        callee: u32,
        position: usize,
    },
    Returned,
    /// The address of the store at this offset in the module.
    StoredThrough(u32),
    /// It goes to memory, a global or a function that is not known.
    Escapes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entries {
    Followed,
    Skipped,
}

/// What one function does with values that might be pointers.
#[derive(Default)]
pub struct Summary {
    /// Sorted.
    uses: Vec<(Value, Use)>,
    parameters: Vec<Value>,
    /// With the function that returned each.
    results: Vec<(u32, Value)>,
    /// Those near one of the tables.
    constants: Vec<(Value, u32)>,
    /// The stores whose own constant part is near one of the tables.
    stores: Vec<u32>,
}

impl Summary {
    pub fn new(env: &Env<'_>, func: &Function, tables: &[u32]) -> Self {
        let entry = func.layout.entry_block().expect("it has a body");
        let mut summary = Self {
            parameters: func.dfg.block_params(entry).to_vec(),
            ..Self::default()
        };
        let within = |number: i64, below: i64, above: i64| {
            let reach = -below..TABLE_BYTES as i64 + above;
            tables
                .iter()
                .any(|&table| reach.contains(&number.wrapping_sub(table.into())))
        };
        for inst in instructions(func) {
            if let &[result] = func.dfg.inst_results(inst)
                && let Some(number) =
                    constant(func, result).filter(|&n| within(n as i64, MARGIN, MARGIN))
            {
                summary.constants.push((result, number as u32));
            }
            let data = func.dfg.insts[inst];
            if data.opcode().can_store()
                && matches!(Region::of(func, inst), Some(Region::Memory(_)))
            {
                let location = Mark::of(func, inst).offset();
                let access = Place::of(env, func, inst);
                if access.is_some_and(|access| within(access.constant(), MARGIN, MARGIN))
                    || data
                        .load_store_offset()
                        .is_some_and(|offset| within(offset.into(), MARGIN, MARGIN))
                {
                    summary.stores.push(location);
                }
                let position = usize::from(matches!(
                    data,
                    InstructionData::Store { .. } | InstructionData::StoreNoOffset { .. }
                ));
                let used = |index| match index == position {
                    true => Use::StoredThrough(location),
                    false => Use::Escapes,
                };
                let operands = func.dfg.inst_args(inst).iter().copied();
                summary.uses.extend(operands.zip((0..).map(used)));
            } else {
                summary.note(env, func, inst);
            }
        }
        summary.uses.sort_unstable();
        summary
    }

    fn note(&mut self, env: &Env<'_>, func: &Function, inst: Inst) {
        use Opcode::*;
        let (dfg, data) = (&func.dfg, func.dfg.insts[inst]);
        let operands = dfg.inst_args(inst);
        let mut each = |operands: &[Value], used: Use| {
            self.uses
                .extend(operands.iter().map(|&operand| (operand, used)))
        };
        let derived = || Use::Derives(dfg.first_result(inst));
        let finds_entry = |[x, y]: [usize; 2]| {
            constant(func, operands[x]).is_some() && is_entry_offset(env, func, operands[y])
        };
        match data.opcode() {
            Iadd if finds_entry([0, 1]) || finds_entry([1, 0]) => {
                each(operands, Use::FindsEntry(dfg.first_result(inst)));
            }
            Iadd | Bor | Uextend | Sextend | Ireduce | Umin | Umax => each(operands, derived()),
            Isub => each(&operands[..1], derived()),
            // A mask that aligns keeps a pointer one; the mask itself is none.
            Band if constant(func, operands[1]).is_some() => each(&operands[..1], derived()),
            Select => each(&operands[1..], derived()),
            Store => each(&operands[..1], Use::Escapes),
            Return => each(operands, Use::Returned),
            _ => {}
        }
        let callee = match direct_callee(func, inst) {
            Some(Symbol::Function(index)) if env.module.body(index).is_some() => Some(index),
            _ => None,
        };
        if let Some(callee) = callee {
            let arguments = operands.iter().enumerate();
            self.uses.extend(
                arguments.map(|(position, &value)| (value, Use::Argument { callee, position })),
            );
            self.results.extend(
                dfg.inst_results(inst)
                    .iter()
                    .map(|&result| (callee, result)),
            );
            if data.opcode() == ReturnCall {
                // The context stands in for results that have no name here.
                self.results.push((callee, self.parameters[0]));
                self.uses.push((self.parameters[0], Use::Returned));
            }
        } else if dfg
            .call_signature(inst)
            .is_some_and(|ty| dfg.signatures[ty].call_conv == CallConv::Tail)
        {
            self.uses
                .extend(operands.iter().map(|&operand| (operand, Use::Escapes)));
        }
        for edge in edges(func, inst) {
            let parameters = dfg.block_params(edge.block(&dfg.value_lists));
            for (argument, &parameter) in edge.args(&dfg.value_lists).zip(parameters) {
                match argument.as_value() {
                    Some(value) => self.uses.push((value, Use::Derives(parameter))),
                    None => self
                        .results
                        .extend(callee.map(|callee| (callee, parameter))),
                }
            }
        }
    }
}

/// A module's summaries, by function index.
pub struct Pointers {
    summaries: Vec<Summary>,
    results_of: FxHashMap<u32, Vec<(u32, Value)>>,
}

impl Pointers {
    pub fn new(summaries: Vec<Summary>) -> Self {
        let mut results_of: FxHashMap<u32, Vec<_>> = FxHashMap::default();
        for (caller, summary) in (0..).zip(&summaries) {
            for &(callee, result) in &summary.results {
                results_of.entry(callee).or_default().push((caller, result));
            }
        }
        Self {
            summaries,
            results_of,
        }
    }

    /// Whether a pointer made from exactly this address goes where it cannot be followed.
    /// `is_called_indirectly` tells whose callers are not all known.
    pub fn escapes(&self, table: u32, is_called_indirectly: impl Fn(u32) -> bool) -> bool {
        self.reach(|number| number == table, Entries::Skipped)
            .into_iter()
            .any(|(function, used)| {
                used == Use::Escapes || used == Use::Returned && is_called_indirectly(function)
            })
    }

    /// The offsets in the module of the stores that may write to a table.
    pub fn stores(&self) -> BTreeSet<u32> {
        let reached = self
            .reach(|_| true, Entries::Followed)
            .into_iter()
            .filter_map(|(_, used)| match used {
                Use::StoredThrough(store) => Some(store),
                _ => None,
            });
        reached
            .chain(
                self.summaries
                    .iter()
                    .flat_map(|summary| summary.stores.iter().copied()),
            )
            .collect()
    }

    /// Every use of what derives from the chosen constants.
    fn reach(&self, chosen: impl Fn(u32) -> bool, entries: Entries) -> Vec<(u32, Use)> {
        let mut pending = Vec::new();
        for (function, summary) in (0..).zip(&self.summaries) {
            let constants = summary
                .constants
                .iter()
                .filter(|(_, number)| chosen(*number));
            pending.extend(constants.map(|&(value, _)| (function, value)));
        }
        let (mut seen, mut returning, mut reached) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        while let Some((function, value)) = pending.pop() {
            if !seen.insert((function, value)) {
                continue;
            }
            let uses = &self.summaries[function as usize].uses;
            let uses = &uses[uses.partition_point(|(used, _)| *used < value)..];
            for &(_, used) in uses.iter().take_while(|(used, _)| *used == value) {
                reached.push((function, used));
                match used {
                    Use::Derives(result) => pending.push((function, result)),
                    Use::FindsEntry(result) if entries == Entries::Followed => {
                        pending.push((function, result));
                    }
                    Use::Argument { callee, position } => {
                        pending
                            .push((callee, self.summaries[callee as usize].parameters[position]));
                    }
                    Use::Returned if returning.insert(function) => {
                        pending.extend(self.results_of.get(&function).into_iter().flatten());
                    }
                    _ => {}
                }
            }
        }
        reached
    }
}
