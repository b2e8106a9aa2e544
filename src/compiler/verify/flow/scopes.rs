//! Items that each hold in all the blocks that one block dominates.

use super::{Block, Graph};

#[derive(Clone)]
pub struct Scopes<T> {
    entries: Vec<Entry<T>>,
    /// Their blocks and positions, in ascending order.
    order: Vec<(Block, u32)>,
}

/// Positions count from 1, and 0 stands for none.
#[derive(Clone)]
struct Entry<T> {
    block: Block,
    item: T,
    /// The nearest entry that dominates this one.
    parent: u32,
    /// A further one, chosen so that a search takes logarithmic time.
    skip: u32,
    depth: u32,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        let (entries, order) = (Vec::new(), Vec::new());
        Self { entries, order }
    }
}

impl<T> Scopes<T> {
    fn entry(&self, position: u32) -> Option<&Entry<T>> {
        self.entries.get((position as usize).wrapping_sub(1))
    }

    fn count_up_to(&self, block: Block) -> usize {
        match self.order.last() {
            Some(last) if last.0 > block => self.order.partition_point(|it| it.0 <= block),
            _ => self.order.len(),
        }
    }

    fn innermost(&self, graph: &Graph, block: Block) -> u32 {
        let before = self.order[..self.count_up_to(block)].last();
        let mut position = before.map_or(0, |it| it.1);
        let is_aside = |it: &&Entry<T>| !graph.dominates(it.block, block);
        while let Some(entry) = self.entry(position).filter(is_aside) {
            let skipped = self.entry(entry.skip).filter(is_aside);
            position = skipped.map_or(entry.parent, |_| entry.skip);
        }
        position
    }

    /// A block must come before those that it dominates, or else they may not see its item.
    pub fn push(&mut self, graph: &Graph, block: Block, item: T) {
        let parent = self.innermost(graph, block);
        let depth = |position| self.entry(position).map_or(0, |it| it.depth);
        let skip = |position| self.entry(position).map_or(0, |it| it.skip);
        let (once, twice) = (skip(parent), skip(skip(parent)));
        let is_even = depth(parent) - depth(once) == depth(once) - depth(twice);
        let entry = Entry {
            block,
            item,
            parent,
            skip: if is_even { twice } else { parent },
            depth: depth(parent) + 1,
        };
        self.entries.push(entry);
        let place = self.count_up_to(block);
        self.order.insert(place, (block, self.entries.len() as u32));
    }

    /// Those of the blocks that dominate `block`, itself included, the nearest first.
    pub fn at(&self, graph: &Graph, block: Block) -> impl Iterator<Item = (Block, &T)> {
        let first = self.entry(self.innermost(graph, block));
        std::iter::successors(first, |it| self.entry(it.parent)).map(|it| (it.block, &it.item))
    }
}
