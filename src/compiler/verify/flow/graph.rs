//! Blocks and their dominators.
//!
//! Blocks are numbered down the dominator tree, so each dominates a run of numbers. The first is
//! empty, and each way out of a branch or into a handler has a block that nothing else leads to.

use std::cell::OnceCell;
use std::ops::Range;

use super::lists::Lists;
use crate::compiler::verify::op::Exit;
use crate::compiler::verify::read::Listing;

pub type Block = u32;

#[derive(Clone, Default)]
pub struct BlockData {
    /// Positions in the listing.
    pub instructions: Range<u32>,
    /// The offset of the call whose way into its handler this block stands for.
    pub catches: Option<u32>,
    /// The block whose branch alone leads here, and whether by being taken.
    pub way: Option<(Block, bool)>,
    pub dominator: Block,
    /// It dominates the blocks from itself up to this one.
    pub last: Block,
}

pub struct Graph {
    pub blocks: Vec<BlockData>,
    successors: Lists,
    predecessors: Lists,
    frontiers: OnceCell<Lists>,
}

impl std::ops::Index<Block> for Graph {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block as usize]
    }
}

impl Graph {
    pub fn new(listing: &Listing<'_>) -> Self {
        let (blocks, edges) = split(listing);
        let successors = Lists::new(blocks.len(), &edges);
        let order = reverse_postorder(&successors);
        let dominators = find_dominators(&Lists::new(order.len(), &backwards(&successors, &order)));
        let places = tree_order(&dominators);
        let (mut numbers, mut final_order) = (vec![0; blocks.len()], order.clone());
        for (old, place) in order.iter().zip(&places) {
            (numbers[*old as usize], final_order[place.start as usize]) = (place.start, *old);
        }
        let mut renumbered = vec![BlockData::default(); order.len()];
        for ((old, place), dominator) in order.iter().zip(&places).zip(dominators) {
            let data = blocks[*old as usize].clone();
            renumbered[place.start as usize] = BlockData {
                way: data.way.map(|(from, it)| (numbers[from as usize], it)),
                dominator: places[dominator as usize].start,
                last: place.end - 1,
                ..data
            };
        }
        let mut edges = backwards(&successors, &final_order);
        let predecessors = Lists::new(order.len(), &edges);
        edges.iter_mut().for_each(|edge| *edge = (edge.1, edge.0));
        Self {
            blocks: renumbered,
            successors: Lists::new(order.len(), &edges),
            predecessors,
            frontiers: OnceCell::new(),
        }
    }

    /// None that only traps.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// In ascending order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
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

    /// Where the block's dominance ends.
    pub fn frontier(&self, block: Block) -> &[Block] {
        &self.frontiers.get_or_init(|| self.find_frontiers())[block]
    }

    fn find_frontiers(&self) -> Lists {
        let (mut pairs, mut latest) = (Vec::new(), vec![0; self.blocks.len()]);
        for block in 1..self.blocks.len() as Block {
            for &(mut runner) in self.predecessors(block) {
                while runner != self[block].dominator
                    && std::mem::replace(&mut latest[runner as usize], block) != block
                {
                    pairs.push((runner, block));
                    runner = self[runner].dominator;
                }
            }
        }
        Lists::new(self.blocks.len(), &pairs)
    }
}

/// Of the blocks that can be reached.
fn reverse_postorder(successors: &Lists) -> Vec<Block> {
    let mut seen = vec![false; successors.len()];
    let mut order = Vec::with_capacity(successors.len());
    let mut path = Vec::with_capacity(successors.len());
    path.push((0, successors[0].iter()));
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|it| !std::mem::replace(&mut seen[**it as usize], true)) {
            Some(&next) => path.push((next, successors[next].iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Each edge's target and source, by their positions in `order` and with the sources ascending.
fn backwards(successors: &Lists, order: &[Block]) -> Vec<(Block, Block)> {
    let mut numbers = vec![0; successors.len()];
    (order.iter().zip(0..)).for_each(|(old, new)| numbers[*old as usize] = new);
    let mut edges = Vec::with_capacity(2 * order.len());
    for (old, new) in order.iter().zip(0..) {
        (successors[*old].iter()).for_each(|to| edges.push((numbers[*to as usize], new)));
    }
    edges
}

/// By Cooper, Harvey and Kennedy's iteration, on blocks in reverse postorder.
fn find_dominators(predecessors: &Lists) -> Vec<Block> {
    let mut dominators = vec![0; predecessors.len()];
    let (mut is_first, mut changed) = (true, true);
    while std::mem::take(&mut changed) {
        for block in 1..predecessors.len() as Block {
            // The latest first, so that a long chain of them is climbed only once.
            let all = predecessors[block].iter().rev().copied();
            let is_known = |it: &Block| !is_first || *it < block;
            changed |= !is_known(predecessors[block].last().expect("it can be reached"));
            let common = all.filter(is_known).reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (dominators[a.max(b) as usize], a.min(b));
                }
                a
            });
            let common = common.expect("a predecessor comes earlier");
            changed |=
                std::mem::replace(&mut dominators[block as usize], common) != common && !is_first;
        }
        is_first = false;
    }
    dominators
}

/// The numbers that each block and all that it dominates get. A block's children keep their order,
/// so one predecessor still comes earlier.
fn tree_order(dominators: &[Block]) -> Vec<Range<Block>> {
    let count = dominators.len();
    let mut places = vec![0..1; count];
    for block in (1..count).rev() {
        places[dominators[block] as usize].end += places[block].end;
    }
    let mut next = vec![1; count];
    for block in 1..count {
        let parent = dominators[block] as usize;
        places[block] = next[parent]..next[parent] + places[block].end;
        (next[block], next[parent]) = (next[parent] + 1, places[block].end);
    }
    places
}

/// The blocks, and each edge's source and target.
fn split(listing: &Listing<'_>) -> (Vec<BlockData>, Vec<(Block, Block)>) {
    let mut blocks = Vec::with_capacity(listing.instructions.len() / 2);
    blocks.push(BlockData::default());
    let mut block_of = vec![0; listing.instructions.len()];
    for (instruction, position) in listing.instructions.iter().zip(0..) {
        if instruction.is_target {
            block_of[position as usize] = blocks.len() as Block;
            blocks.push(BlockData::default());
            blocks.last_mut().expect("it is there").instructions.start = position;
        }
        blocks.last_mut().expect("it is there").instructions.end = position + 1;
    }
    let mut entries = vec![0u32; blocks.len()];
    entries[1] = 1;
    // Each with its source, its target, whether a branch takes it, and which call it catches for.
    let mut ways = Vec::with_capacity(2 * blocks.len());
    for (data, from) in blocks.iter().zip(0..).skip(1) {
        let last = &listing.instructions[data.instructions.end as usize - 1];
        let mut lead = |offset: u32, taken: Option<bool>, catches: Option<u32>| {
            let position = listing.position(offset);
            if !matches!(listing.instructions[position].exit, Exit::Trap) {
                entries[block_of[position] as usize] += 1;
                ways.push((from, block_of[position], taken, catches));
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
        if let Some(handler) = listing.handlers.get(&last.offset) {
            lead(handler.offset, None, Some(last.offset));
        }
    }
    let mut edges = Vec::with_capacity(2 * ways.len() + 1);
    edges.push((0, 1));
    for (from, mut to, taken, catches) in ways {
        if catches.is_some() || taken.is_some() && entries[to as usize] > 1 {
            edges.push((blocks.len() as Block, to));
            to = blocks.len() as Block;
            blocks.push(BlockData {
                catches,
                ..BlockData::default()
            });
        }
        if let Some(taken) = taken {
            blocks[to as usize].way = Some((from, taken));
        }
        edges.push((from, to));
    }
    (blocks, edges)
}
