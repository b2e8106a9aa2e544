//! A function's machine code as a graph of blocks.

use std::ops::Range;

use iced_x86::{ConditionCode, Instruction};

use super::convention::Passed;
use super::effects::{Effects, Machine};
use crate::abi::code::Site;

pub type BlockId = usize;

pub struct Body {
    /// The entry comes first. Until `layout::order`, the order is Cranelift's.
    pub blocks: Vec<Block>,
    pub tables: Vec<Vec<BlockId>>,
    /// Where the original's constants lie.
    pub constants: Range<usize>,
    pub machine: Machine,
    /// From the stack pointer to the frame pointer.
    pub frame_bytes: u32,
    /// The part of the frame that only spills and reloads reach, if that is known.
    pub spill_area: Option<Range<u64>>,
    pub parameters: Passed,
    /// Whether some of Cranelift's own spill slots may be in use.
    pub has_old_spills: bool,
}

#[derive(Clone)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// Where the call that ends the block catches.
    pub handler: Option<BlockId>,
    pub is_cold: bool,
    /// An estimate of its runs in one call, once `arrange` has made one.
    pub frequency: f32,
}

impl Block {
    pub fn jump(to: BlockId, is_cold: bool) -> Self {
        Self {
            insts: Vec::new(),
            exit: Exit::Jump(to),
            handler: None,
            is_cold,
            frequency: 0.0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Jump(BlockId),
    Branch {
        condition: ConditionCode,
        taken: BlockId,
        next: BlockId,
    },
    /// The last instruction jumps through this table.
    Table(usize),
    /// The last instruction returns, traps or is a tail call.
    Stop,
}

#[derive(Clone, Copy)]
pub struct Inst {
    /// Its `ip` and length are the original's.
    pub x86: Instruction,
    pub effects: Effects,
    /// Whether the original's bytes are out of date.
    pub changed: bool,
    pub site: Option<Site>,
    pub refers_to: Option<Reference>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    /// By its position among the original's.
    Relocation(usize),
    Constant,
    Table(usize),
}

impl Inst {
    /// The linker finds a relocation by its place in the instruction, so that must not change.
    pub fn can_change(&self) -> bool {
        !matches!(self.refers_to, Some(Reference::Relocation(_))) && !self.effects.is_transfer
    }

    /// Makes it `x86`, which must fault in the same way.
    pub fn replace(&mut self, x86: Instruction, machine: &mut Machine) {
        *self = Self {
            x86,
            effects: machine.effects(&x86),
            changed: true,
            ..*self
        };
    }
}

impl Body {
    pub fn instruction_count(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len()).sum()
    }

    /// Renames the targets of one block's jump or branch.
    fn map_successors(&mut self, block: BlockId, map: impl Fn(BlockId) -> BlockId) {
        match &mut self.blocks[block].exit {
            Exit::Jump(to) => *to = map(*to),
            Exit::Branch { taken, next, .. } => (*taken, *next) = (map(*taken), map(*next)),
            Exit::Table(_) | Exit::Stop => {}
        }
    }

    /// No other block may share its table.
    pub fn redirect(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let map = |to| if to == old { new } else { to };
        self.map_successors(block, map);
        if let Exit::Table(table) = self.blocks[block].exit {
            self.tables[table].iter_mut().for_each(|to| *to = map(*to));
        }
    }

    /// Renumbers all the blocks.
    pub fn reorder(&mut self, order: &[BlockId]) {
        let mut position = vec![0; order.len()];
        for (new, old) in order.iter().enumerate() {
            position[*old] = new;
        }
        let take = |old: &BlockId| std::mem::replace(&mut self.blocks[*old], Block::jump(0, false));
        self.blocks = order.iter().map(take).collect();
        self.tables
            .iter_mut()
            .flatten()
            .for_each(|to| *to = position[*to]);
        for block in 0..order.len() {
            self.map_successors(block, |to| position[to]);
            self.blocks[block].handler = self.blocks[block].handler.map(|to| position[to]);
        }
    }

    /// Without the handler.
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let (near, table): (_, &[BlockId]) = match self.blocks[block].exit {
            Exit::Jump(to) => ([Some(to), None], &[]),
            Exit::Branch { taken, next, .. } => ([Some(taken), Some(next)], &[]),
            Exit::Table(table) => ([None; 2], &self.tables[table]),
            Exit::Stop => ([None; 2], &[]),
        };
        near.into_iter().flatten().chain(table.iter().copied())
    }

    /// Reachable blocks, each after its successors except along an edge that closes a cycle.
    pub fn post_order(&self) -> Vec<BlockId> {
        let edges = |block: BlockId| self.successors(block).chain(self.blocks[block].handler);
        let (mut order, mut seen) = (
            Vec::with_capacity(self.blocks.len()),
            vec![false; self.blocks.len()],
        );
        let mut path = vec![(0, edges(0))];
        seen[0] = true;
        while let Some((block, rest)) = path.last_mut() {
            match rest.find(|next| !std::mem::replace(&mut seen[*next], true)) {
                Some(next) => path.push((next, edges(next))),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order
    }
}
