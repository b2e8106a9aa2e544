//! Control flow.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::flowgraph::{BlockPredecessor, ControlFlowGraph};
use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, Value};
use cranelift_codegen::loop_analysis::{Loop, LoopAnalysis};

pub struct Flow {
    pub cfg: ControlFlowGraph,
    pub dominators: DominatorTree,
}

impl Flow {
    pub fn new(func: &Function) -> Self {
        let cfg = ControlFlowGraph::with_function(func);
        Self {
            dominators: DominatorTree::with_function(func, &cfg),
            cfg,
        }
    }

    pub fn loops(&self, func: &Function) -> LoopAnalysis {
        let mut loops = LoopAnalysis::new();
        loops.compute(func, &self.cfg, &self.dominators);
        loops
    }

    /// The branches to `block` from other blocks.
    pub fn entries(&self, block: Block) -> impl Iterator<Item = BlockPredecessor> {
        (self.cfg.pred_iter(block)).filter(move |from| from.block != block)
    }

    /// The one of its [`Self::entries`], if there is no other.
    pub fn only_entry(&self, block: Block) -> Option<BlockPredecessor> {
        let mut entries = self.entries(block);
        entries.next().filter(|_| entries.next().is_none())
    }

    /// Reachable blocks, each before its successors except along an edge that closes a cycle.
    pub fn forward(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.dominators.cfg_postorder().iter().rev().copied()
    }
}

/// Every instruction, in layout order.
pub fn instructions(func: &Function) -> impl Iterator<Item = Inst> {
    func.layout
        .blocks()
        .flat_map(|block| func.layout.block_insts(block))
}

pub fn instructions_in(func: &Function, blocks: &[Block]) -> impl Iterator<Item = Inst> {
    (blocks.iter()).flat_map(|block| func.layout.block_insts(*block))
}

pub fn has_vectors(func: &Function, block: Block) -> bool {
    let mut results = (func.layout.block_insts(block)).flat_map(|it| func.dfg.inst_results(it));
    results.any(|value| func.dfg.value_type(*value).is_vector())
}

/// Those after `inst` in its block, the nearest first.
pub fn following(func: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    std::iter::successors(Some(inst), |inst| func.layout.next_inst(*inst)).skip(1)
}

/// Those before `inst` in its block, the nearest first.
pub fn preceding(func: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    std::iter::successors(Some(inst), |inst| func.layout.prev_inst(*inst)).skip(1)
}

/// Whether there are at most `most`, and all pass the `test`. The limit keeps a search linear.
pub fn few_and_all(
    mut insts: impl Iterator<Item = Inst>,
    most: usize,
    test: impl FnMut(Inst) -> bool,
) -> bool {
    insts.by_ref().take(most).all(test) && insts.next().is_none()
}

/// From the inside out.
pub fn loops_around(loops: &LoopAnalysis, block: Block) -> impl Iterator<Item = Loop> {
    std::iter::successors(loops.innermost_loop(block), |inner| {
        loops.loop_parent(*inner)
    })
}

pub fn block_of(func: &Function, inst: Inst) -> Block {
    func.layout.inst_block(inst).expect("it is in the layout")
}

pub fn terminator(func: &Function, block: Block) -> Inst {
    func.layout
        .last_inst(block)
        .expect("every block ends in one")
}

/// Of any instruction. A table's default comes first, and a call's normal return last.
pub fn edges(func: &Function, inst: Inst) -> &[BlockCall] {
    func.dfg.insts[inst].branch_destination(&func.dfg.jump_tables, &func.dfg.exception_tables)
}

/// One for each edge, so a block may come several times.
pub fn successors(func: &Function, block: Block) -> impl Iterator<Item = Block> {
    let edges = edges(func, terminator(func, block)).iter();
    edges.map(|edge| edge.block(&func.dfg.value_lists))
}

/// What `branch` passes to a parameter of `target`, if just one of its edges leads there.
pub fn argument(func: &Function, branch: Inst, target: Block, position: usize) -> Option<Value> {
    let pool = &func.dfg.value_lists;
    let mut edges = edges(func, branch)
        .iter()
        .filter(|edge| edge.block(pool) == target);
    let only = edges.next().filter(|_| edges.next().is_none())?;
    only.args(pool).nth(position)?.as_value()
}

/// The edges that close cycles, from and to, given the blocks in reverse post-order. Every cycle
/// has one, reducible or not.
pub fn back_edges(func: &Function, forward: impl Iterator<Item = Block>) -> Vec<[Block; 2]> {
    let (mut seen, mut found) = (EntitySet::new(), Vec::new());
    for block in forward {
        seen.insert(block);
        let heads = successors(func, block).filter(|next| seen.contains(*next));
        found.extend(heads.map(|head| [block, head]));
    }
    found
}
