//! Control flow.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, Function, Inst};
use cranelift_codegen::loop_analysis::LoopAnalysis;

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

/// One for each edge, so a block may come several times.
pub fn successors(func: &Function, block: Block) -> impl Iterator<Item = Block> {
    let dfg = &func.dfg;
    let edges = func
        .layout
        .last_inst(block)
        .map(|last| dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables));
    edges
        .into_iter()
        .flatten()
        .map(|edge| edge.block(&dfg.value_lists))
}
