//! Keeps a copy of some blocks, for when a condition fails.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, BlockArg, Function, Inst, InstBuilder, Value};
use rustc_hash::FxHashMap;

use crate::compiler::ir::analysis::{block_of, instructions};
use crate::compiler::ir::build::{Copier, append_arguments, block_args, split_block};

/// Blocks that are entered only through the first, and hold no call that catches exceptions.
pub type Region = Vec<Block>;

/// An empty block that now takes a region's entries. It must be made to jump, with `arguments`,
/// to the `original` or the `copy`.
pub struct Fork {
    pub block: Block,
    pub arguments: Vec<BlockArg>,
    pub original: Block,
    pub copy: Block,
}

/// Gives the instructions from `first` to `last` a block of their own.
pub fn isolate(func: &mut Function, [first, last]: [Inst; 2]) -> Region {
    let after = func.layout.next_inst(last).expect("a terminator follows");
    let [block, _] = [first, after].map(|inst| {
        let [old, new] = split_block(func, inst);
        FuncCursor::new(func).at_bottom(old).ins().jump(new, &[]);
        new
    });
    vec![block]
}

/// Makes a cold copy of each region, lets `choose` fill its fork, and gives the code after it
/// the values of whichever ran. No two regions may share a block.
pub fn fork(
    func: &mut Function,
    regions: &[Region],
    mut choose: impl FnMut(&mut Function, usize, Fork),
) {
    let cfg = ControlFlowGraph::with_function(func);
    let mut forks = FxHashMap::default();
    for region in regions {
        let (header, fork) = (region[0], func.dfg.make_block());
        func.layout.insert_block(fork, header);
        Copier::default().copy_params(func, header, fork);
        for entry in cfg
            .pred_iter(header)
            .filter(|from| !region.contains(&from.block))
        {
            func.rewrite_branch_destination(entry.inst, header, fork);
        }
        forks.insert(header, fork);
    }
    let mut twins = Twins::default();
    for (position, region) in regions.iter().enumerate() {
        let copier = copy(func, region);
        let block = forks[&region[0]];
        let arguments = block_args(func.dfg.block_params(block));
        let (original, copy) = (region[0], copier.blocks[&region[0]]);
        let fork = Fork {
            block,
            arguments,
            original,
            copy,
        };
        choose(func, position, fork);
        for (&original, &copy) in &copier.blocks {
            twins.sides.insert(original, (position, false));
            twins.sides.insert(copy, (position, true));
        }
        for (original, copy) in copier.values {
            twins.values.insert(original, (position, copy));
        }
    }
    twins.merge(func);
}

fn copy(func: &mut Function, region: &Region) -> Copier {
    let (mut copier, mut copies) = (Copier::default(), Vec::new());
    for &block in region {
        let twin = func.dfg.make_block();
        func.layout.append_block(twin);
        func.layout.set_cold(twin);
        copier.blocks.insert(block, twin);
        copier.copy_params(func, block, twin);
        for inst in Vec::from_iter(func.layout.block_insts(block)) {
            let copy = copier.copy(func, inst);
            func.layout.append_inst(copy, twin);
            copies.push(copy);
        }
    }
    for copy in copies {
        copier.rename(func, copy);
    }
    copier
}

#[derive(Default)]
struct Twins {
    /// Each block's region, and whether it is in the copy.
    sides: FxHashMap<Block, (usize, bool)>,
    /// Each original's region and copy.
    values: FxHashMap<Value, (usize, Value)>,
}

impl Twins {
    /// Every block outside a region through which one of its values lives gets a parameter for
    /// it. Cranelift's optimiser removes those that merge nothing.
    fn merge(&self, func: &mut Function) {
        let cfg = ControlFlowGraph::with_function(func);
        let side = |block: Block, value: Value| {
            let found = self
                .sides
                .get(&block)
                .filter(|side| side.0 == self.values[&value].0);
            found.map(|side| if side.1 { self.values[&value].1 } else { value })
        };
        let mut parameters: FxHashMap<(Block, Value), Value> = FxHashMap::default();
        let mut added = Vec::new();
        let mut value_in = |func: &mut Function, added: &mut Vec<_>, block, value| {
            side(block, value).unwrap_or_else(|| {
                *parameters.entry((block, value)).or_insert_with(|| {
                    added.push((block, value));
                    let ty = func.dfg.value_type(value);
                    func.dfg.append_block_param(block, ty)
                })
            })
        };
        for inst in Vec::from_iter(instructions(func)) {
            let block = block_of(func, inst);
            let has_twin = |value: &Value| self.values.contains_key(value);
            if !func.dfg.inst_values(inst).any(|value| has_twin(&value)) {
                continue;
            }
            let mut operands: Vec<Value> = func.dfg.inst_values(inst).collect();
            for operand in operands.iter_mut().filter(|value| has_twin(value)) {
                *operand = value_in(func, &mut added, block, *operand);
            }
            func.dfg.overwrite_inst_values(inst, operands.into_iter());
        }
        // In the order they were added, so that arguments line up with parameters.
        let mut next = 0;
        while let Some(&(block, value)) = added.get(next) {
            next += 1;
            for from in cfg.pred_iter(block) {
                let argument = value_in(func, &mut added, from.block, value);
                append_arguments(func, from.inst, block, &[argument]);
            }
        }
    }
}
