//! A function's natural loops, as a tree.

use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{Block, Function, Opcode};
use rustc_hash::FxHashSet;

use crate::compiler::ir::Mark;
use crate::compiler::ir::analysis::{Flow, successors, terminator};
use crate::profile::Profile;

/// Loops are numbered in the order of their headers, so each comes before those inside it.
pub struct Nest {
    loops: Vec<Node>,
    outermost: Vec<usize>,
    position: SecondaryMap<Block, usize>,
}

#[derive(Clone, Default)]
struct Node {
    own_blocks: Vec<Block>,
    inner: Vec<usize>,
    size: usize,
}

/// The blocks that move. Only the first is entered from outside.
pub struct Body {
    /// Each after those that dominate it.
    pub blocks: Vec<Block>,
    members: FxHashSet<Block>,
}

impl Body {
    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }
}

impl Nest {
    pub fn new(func: &Function, flow: &Flow) -> Self {
        let analysis = flow.loops(func);
        let mut nest = Self {
            loops: vec![Node::default(); analysis.loops().len()],
            outermost: Vec::new(),
            position: SecondaryMap::new(),
        };
        for (position, block) in flow.forward().enumerate() {
            nest.position[block] = position;
            if let Some(innermost) = analysis.innermost_loop(block) {
                let node = &mut nest.loops[innermost.index()];
                node.own_blocks.push(block);
                node.size += func.layout.block_insts(block).count();
            }
        }
        for inner in analysis.loops().rev() {
            match analysis.loop_parent(inner) {
                Some(outer) => {
                    nest.loops[outer.index()].size += nest.loops[inner.index()].size;
                    nest.loops[outer.index()].inner.push(inner.index());
                }
                None => nest.outermost.push(inner.index()),
            }
        }
        nest
    }

    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Its instructions, those of the loops inside it included.
    pub fn size(&self, number: usize) -> usize {
        self.loops[number].size
    }

    /// For each loop, how often its busiest branch ran, those of the loops inside it included.
    pub fn runs(&self, func: &Function, profile: &Profile) -> Vec<u64> {
        let mut runs = vec![0; self.len()];
        for (number, node) in self.loops.iter().enumerate().rev() {
            let own = (node.own_blocks.iter())
                .filter_map(|block| func.layout.last_inst(*block))
                .map(|branch| profile.count(Mark::of(func, branch).offset()));
            let inner = node.inner.iter().map(|inner| runs[*inner]);
            runs[number] = own.chain(inner).max().unwrap_or(0);
        }
        runs
    }

    /// The loops directly inside a loop, or inside the function.
    pub fn inside(&self, outer: Option<usize>) -> impl Iterator<Item = usize> {
        outer
            .map_or(&self.outermost, |outer| &self.loops[outer].inner)
            .iter()
            .copied()
    }

    /// A loop, with the blocks ending in a trap that only it leads to: they need not be exits.
    pub fn body(&self, func: &Function, flow: &Flow, number: usize) -> Body {
        let (mut members, mut unvisited) = (FxHashSet::default(), vec![number]);
        while let Some(number) = unvisited.pop() {
            members.extend(self.loops[number].own_blocks.iter().copied());
            unvisited.extend(&self.loops[number].inner);
        }
        let next: FxHashSet<Block> = members
            .iter()
            .flat_map(|block| successors(func, *block))
            .collect();
        let is_own_dead_end = |block: &Block| {
            func.dfg.insts[terminator(func, *block)].opcode() == Opcode::Trap
                && flow
                    .cfg
                    .pred_iter(*block)
                    .all(|from| members.contains(&from.block))
        };
        let dead_ends: Vec<Block> = next.into_iter().filter(is_own_dead_end).collect();
        members.extend(dead_ends);
        let mut blocks: Vec<Block> = members.iter().copied().collect();
        blocks.sort_unstable_by_key(|block| self.position[*block]);
        Body { blocks, members }
    }
}
