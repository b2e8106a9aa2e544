//! Blocks and their dominators.
//!
//! Blocks are numbered down the dominator tree, so each dominates a run of numbers. The first is
//! empty, and each way out of a branch or into a handler has a block that nothing else leads to.

use std::ops::Range;

use smallvec::SmallVec;

use crate::compiler::verify::op::{Exit, Op};
use crate::compiler::verify::read::Listing;

pub type Block = u32;
type Blocks = SmallVec<[Block; 4]>;

#[derive(Default)]
pub struct BlockData {
    /// Positions in the listing.
    pub instructions: Range<u32>,
    /// What happens on the edge that this block stands for.
    pub catch: Option<Op>,
    /// The block whose branch alone leads here, and whether by being taken.
    pub way: Option<(Block, bool)>,
    /// None that only traps.
    pub successors: Blocks,
    /// In ascending order.
    pub predecessors: Blocks,
    pub dominator: Block,
    /// It dominates the blocks from itself up to this one.
    last: Block,
    /// Where its dominance ends.
    pub frontier: Blocks,
}

pub struct Graph {
    pub blocks: Vec<BlockData>,
}

impl std::ops::Index<Block> for Graph {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block as usize]
    }
}

impl Graph {
    pub fn new(listing: &Listing<'_>) -> Self {
        let mut graph = Self {
            blocks: split(listing),
        };
        graph.renumber(&graph.reverse_postorder());
        graph.find_dominators();
        graph.renumber(&graph.tree_order());
        graph.find_frontiers();
        graph
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        (above..=self[above].last).contains(&below)
    }

    /// The blocks whose nearest dominator this is.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let inside = move |child: Block| self.dominates(block, child).then_some(child);
        std::iter::successors(inside(block + 1), move |it| inside(self[*it].last + 1))
    }

    /// The block and its dominators, the nearest first.
    pub fn upwards(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |it| (*it > 0).then(|| self[*it].dominator))
    }

    fn reverse_postorder(&self) -> Vec<Block> {
        let mut seen = vec![false; self.blocks.len()];
        let (mut order, mut path) = (Vec::new(), vec![(0, 0)]);
        while let Some((block, next)) = path.pop() {
            let Some(&successor) = self[block].successors.get(next) else {
                order.push(block);
                continue;
            };
            path.push((block, next + 1));
            if !std::mem::replace(&mut seen[successor as usize], true) {
                path.push((successor, 0));
            }
        }
        order.reverse();
        order
    }

    /// Drops the blocks that `order` leaves out.
    fn renumber(&mut self, order: &[Block]) {
        let mut numbers = vec![0; self.blocks.len()];
        (order.iter().zip(0..)).for_each(|(old, new)| numbers[*old as usize] = new);
        let moved = order.iter().map(|old| {
            let mut data = std::mem::take(&mut self.blocks[*old as usize]);
            let way = data.way.as_mut().map(|(from, _)| from);
            let named = data.successors.iter_mut().chain(way);
            (named.chain([&mut data.dominator])).for_each(|it| *it = numbers[*it as usize]);
            data.predecessors.clear();
            data
        });
        self.blocks = moved.collect();
        for block in 0..self.blocks.len() {
            for position in 0..self.blocks[block].successors.len() {
                let successor = self.blocks[block].successors[position] as usize;
                self.blocks[successor].predecessors.push(block as Block);
            }
        }
    }

    /// By Cooper, Harvey and Kennedy's iteration, on blocks in reverse postorder.
    fn find_dominators(&mut self) {
        let (mut is_first, mut changed) = (true, true);
        while std::mem::take(&mut changed) {
            for block in 1..self.blocks.len() as Block {
                // The latest first, so that a long chain of them is climbed only once.
                let known = self[block].predecessors.iter().rev().copied();
                let known = known.filter(|it| !is_first || *it < block);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (self[a.max(b)].dominator, a.min(b));
                    }
                    a
                });
                let common = common.expect("a predecessor comes earlier");
                changed |= is_first || self[block].dominator != common;
                self.blocks[block as usize].dominator = common;
            }
            is_first = false;
        }
    }

    /// Keeps the children of each block in their order, so one predecessor still comes earlier.
    fn tree_order(&self) -> Vec<Block> {
        let count = self.blocks.len();
        let mut sizes = vec![1; count];
        for block in (1..count).rev() {
            sizes[self.blocks[block].dominator as usize] += sizes[block];
        }
        let (mut order, mut next) = (vec![0; count], vec![1; count]);
        for block in 1..count {
            let parent = self.blocks[block].dominator as usize;
            order[next[parent]] = block as Block;
            next[block] = next[parent] + 1;
            next[parent] += sizes[block];
        }
        order
    }

    fn find_frontiers(&mut self) {
        for block in (0..self.blocks.len() as Block).rev() {
            let (last, dominator) = (self[block].last.max(block), self[block].dominator);
            self.blocks[block as usize].last = last;
            self.blocks[dominator as usize].last = last.max(self[dominator].last);
            for position in 0..self[block].predecessors.len() {
                let mut runner = self[block].predecessors[position];
                while runner != dominator && self[runner].frontier.last() != Some(&block) {
                    self.blocks[runner as usize].frontier.push(block);
                    runner = self[runner].dominator;
                }
            }
        }
    }
}

fn split(listing: &Listing<'_>) -> Vec<BlockData> {
    let mut blocks = vec![BlockData::default()];
    let mut block_of = Vec::with_capacity(listing.instructions.len());
    for (instruction, position) in listing.instructions.iter().zip(0..) {
        if instruction.is_target {
            blocks.push(BlockData::default());
            blocks.last_mut().expect("it is there").instructions.start = position;
        }
        blocks.last_mut().expect("it is there").instructions.end = position + 1;
        block_of.push(blocks.len() as Block - 1);
    }
    blocks[0].successors.push(1);
    let mut entries = vec![0u32; blocks.len()];
    entries[1] = 1;
    // Each with its source, its target, whether a branch takes it, and whether it catches.
    let mut edges = Vec::with_capacity(2 * blocks.len());
    for (data, from) in blocks.iter().zip(0..).skip(1) {
        let last = &listing.instructions[data.instructions.end as usize - 1];
        let mut lead = |offset: u32, taken: Option<bool>, catch: Option<Op>| {
            let position = listing.position(offset);
            if !matches!(listing.instructions[position].exit, Exit::Trap) {
                entries[block_of[position] as usize] += 1;
                edges.push((from, block_of[position], taken, catch));
            }
        };
        match last.exit {
            Exit::Next => lead(last.end, None, None),
            Exit::Jump(target) => lead(target as u32, None, None),
            Exit::Branch(_, _, target) => {
                lead(target as u32, Some(true), None);
                lead(last.end, Some(false), None);
            }
            Exit::Table(start, count) => {
                (listing.tables[&(start, count)].iter()).for_each(|it| lead(*it, None, None));
            }
            Exit::Trap | Exit::Leave => {}
        }
        if let Some(&(target, catch)) = listing.handlers.get(&last.offset) {
            lead(target, None, Some(catch));
        }
    }
    for (from, mut to, taken, catch) in edges {
        if catch.is_some() || taken.is_some() && entries[to as usize] > 1 {
            blocks.push(BlockData {
                catch,
                successors: Blocks::from_slice(&[to]),
                ..BlockData::default()
            });
            to = blocks.len() as Block - 1;
        }
        if let Some(taken) = taken {
            blocks[to as usize].way = Some((from, taken));
        }
        blocks[from as usize].successors.push(to);
    }
    blocks
}
