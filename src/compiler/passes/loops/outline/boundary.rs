//! What goes into a loop and what comes out of it.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{
    Block, BlockArg, BlockCall, Function, Inst, InstructionData, StackSlot, Type, Value,
};
use rustc_hash::FxHashMap;

use super::nest::Body;
use crate::compiler::ir::analysis::edges;
use crate::compiler::ir::context_of;
use crate::compiler::ir::matching::{definition, is_pure};

/// How deep a chain of invariant instructions is followed.
const LONGEST_CHAIN: u32 = 4;

#[derive(Default)]
pub struct Boundary {
    header_params: usize,
    /// Passed after the context and the header's parameters.
    pub inputs: Vec<Value>,
    /// Their addresses are passed last.
    pub slots: BTreeSet<StackSlot>,
    /// Instructions from outside that the part repeats, each after its operands.
    pub recomputed: Vec<Inst>,
    pub exits: Vec<Exit>,
    /// Values of the loop that are used after it. They are the first results.
    pub outputs: Vec<Value>,
    /// The next results, which the exits share for arguments that differ from edge to edge.
    pub shared: Vec<Type>,
    /// Constants of the loop that are used after it, which the parent keeps.
    pub kept: Vec<Inst>,
}

/// All the edges to one block outside.
pub struct Exit {
    pub target: Block,
    pub sources: Vec<Block>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy)]
pub enum Argument {
    /// Every edge passes this value, so the parent can.
    Same(Value),
    /// A position in [`Boundary::shared`].
    Shared(usize),
}

impl Boundary {
    /// `uses` counts those of the whole function.
    pub fn new(func: &Function, body: &Body, uses: &SecondaryMap<Value, u32>) -> Self {
        let dfg = &func.dfg;
        let mut boundary = Self {
            header_params: dfg.num_block_params(body.header()),
            ..Self::default()
        };
        let mut used: BTreeMap<Value, u32> = BTreeMap::new();
        let mut leaving: BTreeMap<Block, Vec<(Block, BlockCall)>> = BTreeMap::new();
        let mut defined = Vec::new();
        for &block in &body.blocks {
            defined.extend(dfg.block_params(block));
            for inst in func.layout.block_insts(block) {
                defined.extend(dfg.inst_results(inst));
                for value in dfg.inst_values(inst) {
                    *used.entry(dfg.resolve_aliases(value)).or_default() += 1;
                }
                boundary.slots.extend(dfg.insts[inst].stack_slot());
                for edge in edges(func, inst) {
                    let target = edge.block(&dfg.value_lists);
                    if !body.contains(target) {
                        leaving.entry(target).or_default().push((block, *edge));
                    }
                }
            }
        }
        for (target, edges) in leaving {
            let exit = boundary.exit(func, target, &edges);
            for argument in &exit.arguments {
                if let Argument::Same(value) = argument {
                    *used.entry(*value).or_default() -= edges.len() as u32;
                }
            }
            boundary.exits.push(exit);
        }
        used.retain(|_, count| *count > 0);
        for value in defined {
            if uses[value] > used.remove(&value).unwrap_or(0) {
                match dfg
                    .value_def(value)
                    .inst()
                    .filter(|inst| is_repeatable(func, *inst) && dfg.inst_args(*inst).is_empty())
                {
                    Some(constant) => boundary.kept.push(constant),
                    None => boundary.outputs.push(value),
                }
            }
        }
        let mut known: BTreeSet<Value> = BTreeSet::from([context_of(func)]);
        for &value in used.keys() {
            boundary.provide(func, value, &used, &mut known, LONGEST_CHAIN);
        }
        boundary
    }

    fn exit(&mut self, func: &Function, target: Block, edges: &[(Block, BlockCall)]) -> Exit {
        let dfg = &func.dfg;
        let values = |edge: BlockCall| {
            edge.args(&dfg.value_lists)
                .map(|argument| match argument {
                    BlockArg::Value(value) => Some(dfg.resolve_aliases(value)),
                    BlockArg::TryCallRet(_) | BlockArg::TryCallExn(_) => None,
                })
                .collect::<Vec<_>>()
        };
        let mut same = values(edges[0].1);
        for (_, edge) in &edges[1..] {
            for (same, value) in same.iter_mut().zip(values(*edge)) {
                same.take_if(|same| Some(*same) != value);
            }
        }
        // For each type, where to look for the next free position.
        let mut next: FxHashMap<Type, usize> = FxHashMap::default();
        let mut share = |ty: Type| {
            let start = next.entry(ty).or_default();
            let position = (*start..self.shared.len())
                .find(|position| self.shared[*position] == ty)
                .unwrap_or_else(|| {
                    self.shared.push(ty);
                    self.shared.len() - 1
                });
            *start = position + 1;
            Argument::Shared(position)
        };
        let arguments = same.into_iter().zip(dfg.block_param_types(target));
        Exit {
            target,
            sources: edges.iter().map(|(source, _)| *source).collect(),
            arguments: arguments
                .map(|(same, ty)| same.map_or_else(|| share(ty), Argument::Same))
                .collect(),
        }
    }

    /// Makes an outside value known inside: recomputed if that needs no further input, or else
    /// passed if the loop itself uses it.
    fn provide(
        &mut self,
        func: &Function,
        value: Value,
        used: &BTreeMap<Value, u32>,
        known: &mut BTreeSet<Value>,
        depth: u32,
    ) {
        if known.contains(&value) {
            return;
        }
        match func
            .dfg
            .value_def(value)
            .inst()
            .filter(|inst| follows_from(func, *inst, used, depth))
        {
            Some(inst) => {
                for operand in func.dfg.inst_args(inst) {
                    self.provide(
                        func,
                        func.dfg.resolve_aliases(*operand),
                        used,
                        known,
                        depth - 1,
                    );
                }
                self.recomputed.push(inst);
            }
            None => self.inputs.push(value),
        }
        known.insert(value);
    }

    /// Without the context.
    pub fn input_count(&self) -> usize {
        self.header_params + self.inputs.len() + self.slots.len()
    }

    pub fn output_count(&self) -> usize {
        self.outputs.len() + self.shared.len() + usize::from(self.names_exit())
    }

    pub fn edge_count(&self) -> usize {
        self.exits.iter().map(|exit| exit.sources.len()).sum()
    }

    /// Whether a last result says which exit was taken.
    pub fn names_exit(&self) -> bool {
        self.exits.len() > 1
    }
}

/// Whether `inst` can be computed from constants, the context and what the loop uses anyway.
fn follows_from(func: &Function, inst: Inst, used: &BTreeMap<Value, u32>, depth: u32) -> bool {
    let is_at_hand = |operand: &Value| {
        let operand = func.dfg.resolve_aliases(*operand);
        operand == context_of(func)
            || used.contains_key(&operand)
            || definition(func, operand)
                .is_some_and(|(inst, _)| follows_from(func, inst, used, depth - 1))
    };
    depth > 0 && is_repeatable(func, inst) && func.dfg.inst_args(inst).iter().all(is_at_hand)
}

/// Whether the instruction gives one value, the same in any function at any time.
fn is_repeatable(func: &Function, inst: Inst) -> bool {
    let data = func.dfg.insts[inst];
    let reads_constant = matches!(data, InstructionData::Load { .. })
        && data
            .memflags_data(&func.dfg)
            .is_some_and(|flags| flags.readonly() && flags.can_move() && flags.notrap());
    (is_pure(func, inst) || reads_constant)
        && data.stack_slot().is_none()
        && func.dfg.inst_results(inst).len() == 1
}
