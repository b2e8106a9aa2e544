//! Bounds on integer values. [`Ranges`] gives unsigned ones, and follows control flow.
//!
//! A bound comes from the arithmetic that gives a value, from what flows into a block's parameter,
//! and from what must have held to get to an instruction: the branches taken, the traps not taken,
//! and the accesses that lay inside their memory. A question looks at a bounded number of values,
//! and each parameter is worked out once.
//!
//! A bound at an instruction holds there and wherever it dominates. Whoever relies on one may not
//! move that use above it.

mod arithmetic;
mod bytes;
mod range;

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{
    Block, BlockArg, Function, Inst, InstructionData, Opcode, ProgramPoint, Value, ValueDef, types,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::arithmetic::signed_range;
pub use self::bytes::{Bytes, biased};
pub use self::range::Range;
use super::checks::{header_field, length_of};
use super::{Access, Flow, edges, instructions};
use crate::abi::context::{MEMORY_RESERVED, RESERVED_BYTES};
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::least_length;
use crate::compiler::ir::matching::{all_ones, comparison, constant};

/// How many definitions one question follows, one behind the other.
const DEEPEST: u32 = 6;
/// How many parameters it follows, and how many edges may lead to each.
const MOST_NESTED: u32 = 4;
const MOST_EDGES: usize = 8;
/// How many conditions are kept for one value.
const MOST_FACTS: usize = 8;

/// What a condition says of a value.
#[derive(Clone, Copy)]
enum Fact {
    Within(Range),
    /// Compares so with this other value.
    Compares(IntCC, Value),
}

/// Stays valid while instructions are added and operands are replaced by equal values. No
/// instruction that it has seen may be removed or moved, and control flow may not change.
pub struct Ranges<'a> {
    flow: &'a Flow,
    /// Each holds after its instruction, or from the start of its block.
    facts: FxHashMap<Value, SmallVec<[(ProgramPoint, Fact); 2]>>,
    /// Those of parameters, and whatever was assumed.
    settled: FxHashMap<Value, Range>,
    nested: u32,
}

impl<'a> Ranges<'a> {
    /// Draws nothing from traps and accesses, for a pass that removes or moves those.
    pub fn from_branches(func: &Function, flow: &'a Flow) -> Self {
        let mut ranges = Self {
            flow,
            facts: FxHashMap::default(),
            settled: FxHashMap::default(),
            nested: 0,
        };
        for block in flow.forward() {
            let mut entries = flow.cfg.pred_iter(block);
            if let (Some(only), None) = (entries.next(), entries.next()) {
                for (value, fact) in on_edge(func, only.inst, block) {
                    ranges.note(func, value, block.into(), fact);
                }
            }
        }
        ranges
    }

    /// Also draws on the traps not taken, and on the sizes that memories can have.
    pub fn new(env: &Env<'_>, func: &Function, flow: &'a Flow) -> Self {
        let mut ranges = Self::from_branches(func, flow);
        for block in flow.forward() {
            for inst in func.layout.block_insts(block) {
                if let InstructionData::CondTrap { opcode, arg, .. } = func.dfg.insts[inst] {
                    for (value, fact) in implied(func, arg, opcode == Opcode::Trapz) {
                        ranges.note(func, value, inst.into(), fact);
                    }
                } else if let Some((size, range)) = size_of_memory(env, func, inst) {
                    ranges.assume(size, range);
                }
            }
        }
        ranges
    }

    /// Also draws on earlier accesses. Only for a pass after which no load moves: were that load
    /// to sink below an access that relies on it, the access could leave the sandbox.
    pub fn with_accesses(mut self, env: &Env<'_>, func: &Function) -> Self {
        for inst in instructions(func) {
            if let Some((index, range)) = inside_memory(env, func, inst) {
                self.note(func, index, inst.into(), Fact::Within(range));
            }
        }
        self
    }

    fn note(&mut self, func: &Function, value: Value, from: ProgramPoint, fact: Fact) {
        if constant(func, value).is_none() {
            let known = self.facts.entry(value).or_default();
            if known.len() < MOST_FACTS {
                known.push((from, fact));
            }
        }
    }

    /// Adds what the caller has proved of `value` everywhere, as of an induction variable.
    pub fn assume(&mut self, value: Value, range: Range) {
        self.settled.insert(value, range);
    }

    /// The range of an integer `value` just before `at` runs.
    pub fn at(&mut self, func: &Function, value: Value, at: Inst) -> Range {
        self.bound(func, value, at, DEEPEST)
    }

    fn bound(&mut self, func: &Function, value: Value, at: Inst, depth: u32) -> Range {
        if let Some(known) = constant(func, value) {
            return Range::exactly(known);
        }
        let mut range = match (self.settled.get(&value), func.dfg.value_def(value)) {
            (Some(range), _) => *range,
            (_, ValueDef::Param(block, position)) => self.parameter(func, value, block, position),
            (_, ValueDef::Result(inst, 0)) if depth > 0 => {
                arithmetic::of_result(func, inst, |operand| {
                    self.bound(func, operand, at, depth - 1)
                })
            }
            _ => Range::up_to(all_ones(func, value)),
        };
        for (from, fact) in self.facts.get(&value).cloned().unwrap_or_default() {
            if from != at.into() && self.flow.dominators.dominates(from, at, &func.layout) {
                range = self.narrow(func, range, fact, at, depth);
            }
        }
        range
    }

    fn narrow(&mut self, func: &Function, range: Range, fact: Fact, at: Inst, depth: u32) -> Range {
        let (condition, other) = match fact {
            Fact::Within(known) => return range.intersection(known),
            Fact::Compares(_, other) if depth == 0 && constant(func, other).is_none() => {
                return range;
            }
            Fact::Compares(condition, other) => (condition, other),
        };
        let largest_signed = all_ones(func, other) >> 1;
        let other = self.bound(func, other, at, depth / 4);
        let from = |min| Range { min, max: u64::MAX };
        let both_positive = range.max <= largest_signed && other.max <= largest_signed;
        use IntCC::*;
        range.intersection(match condition {
            Equal => other,
            NotEqual if other == Range::exactly(range.min) => from(range.min.saturating_add(1)),
            NotEqual if other == Range::exactly(range.max) => {
                Range::up_to(range.max.saturating_sub(1))
            }
            UnsignedLessThan => Range::up_to(other.max.saturating_sub(1)),
            UnsignedLessThanOrEqual => Range::up_to(other.max),
            UnsignedGreaterThan => from(other.min.saturating_add(1)),
            UnsignedGreaterThanOrEqual => from(other.min),
            SignedLessThan if both_positive => Range::up_to(other.max.saturating_sub(1)),
            SignedLessThanOrEqual if both_positive => Range::up_to(other.max),
            SignedGreaterThan | SignedGreaterThanOrEqual if other.max <= largest_signed => Range {
                min: other.min + u64::from(condition == SignedGreaterThan),
                max: largest_signed,
            },
            SignedGreaterThan if other == Range::exactly(largest_signed << 1 | 1) => {
                Range::up_to(largest_signed)
            }
            _ => range,
        })
    }

    fn parameter(&mut self, func: &Function, value: Value, block: Block, position: usize) -> Range {
        let (flow, anything) = (self.flow, Range::up_to(all_ones(func, value)));
        if self.nested == MOST_NESTED {
            return anything;
        }
        // Around a cycle, the parameter's own range is not known yet.
        self.settled.insert(value, anything);
        self.nested += 1;
        let mut union = None;
        for (count, edge) in flow.cfg.pred_iter(block).enumerate() {
            let incoming = (count < MOST_EDGES)
                .then(|| self.incoming(func, edge.inst, block, position))
                .flatten()
                .unwrap_or(anything);
            union = Some(incoming.union(union.unwrap_or(incoming)));
            if union == Some(anything) {
                break;
            }
        }
        self.nested -= 1;
        let range = union.unwrap_or(anything);
        self.settled.insert(value, range);
        range
    }

    fn incoming(
        &mut self,
        func: &Function,
        branch: Inst,
        block: Block,
        position: usize,
    ) -> Option<Range> {
        let dfg = &func.dfg;
        let edges = edges(func, branch);
        if edges.len() > MOST_EDGES {
            return None;
        }
        let mut union: Option<Range> = None;
        for edge in (edges.iter()).filter(|edge| edge.block(&dfg.value_lists) == block) {
            let BlockArg::Value(argument) = edge.args(&dfg.value_lists).nth(position)? else {
                return None;
            };
            let mut range = self.bound(func, argument, branch, DEEPEST / 2);
            for (value, fact) in on_edge(func, branch, block) {
                if value == argument {
                    range = self.narrow(func, range, fact, branch, DEEPEST);
                }
            }
            union = Some(range.union(union.unwrap_or(range)));
        }
        union
    }
}

type Implied = SmallVec<[(Value, Fact); 2]>;

/// What holds when `branch` goes to `block`.
fn on_edge(func: &Function, branch: Inst, block: Block) -> Implied {
    let InstructionData::Brif { arg, blocks, .. } = func.dfg.insts[branch] else {
        return Implied::new();
    };
    match blocks.map(|edge| edge.block(&func.dfg.value_lists) == block) {
        [true, true] => Implied::new(),
        [taken, _] => implied(func, arg, taken),
    }
}

/// What holds when `condition` is other than zero, or is zero.
fn implied(func: &Function, condition: Value, is_true: bool) -> Implied {
    match comparison(func, condition) {
        Some((cond, args)) => {
            let cond = if is_true { cond } else { cond.complement() };
            Implied::from_buf([
                (args[0], Fact::Compares(cond, args[1])),
                (args[1], Fact::Compares(cond.swap_args(), args[0])),
            ])
        }
        _ if is_true => {
            let max = u64::MAX;
            Implied::from_slice(&[(condition, Fact::Within(Range { min: 1, max }))])
        }
        _ => Implied::new(),
    }
}

/// An access that did not trap ended below its memory's largest size. That says nothing of a
/// 64-bit index, whose sum with the offset may have wrapped.
fn inside_memory(env: &Env<'_>, func: &Function, inst: Inst) -> Option<(Value, Range)> {
    let access = Access::of(env, func, inst)?;
    let index = (access.index).filter(|index| func.dfg.value_type(*index) == types::I32)?;
    let largest = env.memory(access.memory).maximum_bytes();
    let max = largest.checked_sub(u32::try_from(access.end()).ok()?.into())?;
    Some((index, Range::up_to(max)))
}

/// A read of a memory's length or reservation, and what it can give.
fn size_of_memory(env: &Env<'_>, func: &Function, inst: Inst) -> Option<(Value, Range)> {
    let loads = func.dfg.insts[inst].opcode().can_load();
    let size = *func.dfg.inst_results(inst).first().filter(|_| loads)?;
    let (min, max) = match length_of(env, func, size) {
        Some(memory) => (
            least_length(env, memory),
            env.memory(memory).maximum_bytes(),
        ),
        // Only a guarded memory's is ever read.
        None => {
            header_field(env, func, size, MEMORY_RESERVED).map(|_| (RESERVED_BYTES, u64::MAX))?
        }
    };
    Some((size, Range { min, max }))
}
