//! Items that each hold in all the blocks that one block dominates.

use super::{Block, Graph};

#[derive(Clone)]
pub struct Scopes<T> {
    entries: Vec<Entry<T>>,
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
        let entries = Vec::new();
        Self { entries }
    }
}

impl<T> Scopes<T> {
    fn entry(&self, position: u32) -> Option<&Entry<T>> {
        self.entries.get((position as usize).wrapping_sub(1))
    }

    fn innermost(&self, graph: &Graph, block: Block) -> u32 {
        let mut position = self.entries.partition_point(|it| it.block <= block) as u32;
        let is_aside = |it: &&Entry<T>| !graph.dominates(it.block, block);
        while let Some(entry) = self.entry(position).filter(is_aside) {
            let skipped = self.entry(entry.skip).filter(is_aside);
            position = skipped.map_or(entry.parent, |_| entry.skip);
        }
        position
    }

    /// Blocks must come in ascending order.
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
    }

    /// Those of the blocks that dominate `block`, itself included, the nearest first.
    pub fn at(&self, graph: &Graph, block: Block) -> impl Iterator<Item = (Block, &T)> {
        let first = self.entry(self.innermost(graph, block));
        std::iter::successors(first, |it| self.entry(it.parent)).map(|it| (it.block, &it.item))
    }
}
