//! A function's machine code as a graph of blocks.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_codegen::entity::{EntityRef, PrimaryMap, entity_impl};
use iced_x86::{ConditionCode, Instruction};

use super::convention::Passed;
use super::{Effects, Machine, filled};
use crate::abi::code::Site;
use crate::compiler::lower::Fallback;

/// Blocks are written out in the order of their numbers, which at first is Cranelift's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

impl BlockId {
    pub const ENTRY: Self = Self(0);
}

pub struct Body {
    pub blocks: PrimaryMap<BlockId, Block>,
    pub tables: Vec<Vec<BlockId>>,
    /// Where the original's constants lie.
    pub constants: Range<usize>,
    pub constant_alignment: usize,
    pub machine: Machine,
    /// From the stack pointer to the frame pointer.
    pub frame_bytes: u32,
    /// The rest of the stack that the function takes.
    pub bytes_beyond_frame: u64,
    /// The part of the frame that only spills and reloads reach, or why that is not known.
    pub spill_area: Result<Range<u64>, Fallback>,
    pub parameters: Passed,
    /// Whether some of Cranelift's own spill slots may be in use.
    pub has_old_spills: bool,
    pub is_reallocated: bool,
    /// Where the context has its [`SegmentLink`](crate::abi::context::SegmentLink), if `gs` can
    /// stand for `r15`.
    pub segment_link: Option<i32>,
    pub fallbacks: BTreeSet<Fallback>,
}

#[derive(Clone)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// Where the call that ends the block catches.
    pub handler: Option<BlockId>,
    pub is_cold: bool,
    /// Whether `gs` holds the context throughout.
    pub has_segment: bool,
    /// An estimate of its runs in one call, once `arrange` has made one.
    pub frequency: f32,
}

impl Block {
    pub fn new(exit: Exit, is_cold: bool) -> Self {
        Self {
            insts: Vec::new(),
            exit,
            handler: None,
            is_cold,
            has_segment: false,
            frequency: 0.0,
        }
    }

    /// Where it jumps, if it can lead nowhere else.
    pub fn only_target(&self) -> Option<BlockId> {
        match (self.exit, self.handler) {
            (Exit::Jump(to), None) => Some(to),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Jump(BlockId),
    /// To the first block if the condition holds, or else to the second.
    Branch(ConditionCode, [BlockId; 2]),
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
    /// The runtime's routine that sets `gs`, by its place in the context. The instruction is a
    /// comparison, and is written with a call of the routine for when that finds equality.
    Claim(i32),
}

impl Inst {
    /// The linker finds a relocation by its place in the instruction, so that must not change.
    pub fn can_change(&self) -> bool {
        !matches!(
            self.refers_to,
            Some(Reference::Relocation(_) | Reference::Claim(_))
        ) && !self.effects.is_transfer
    }

    /// Makes it `x86`, which must fault in the same way.
    pub fn replace(&mut self, x86: Instruction, machine: &mut Machine) {
        (self.x86, self.effects, self.changed) = (x86, machine.effects(&x86), true);
    }
}

impl Body {
    pub fn instruction_count(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len()).sum()
    }

    /// Where among the constants the one lies that `inst` refers to.
    pub fn constant_offset(&self, inst: &Inst) -> usize {
        inst.x86.ip_rel_memory_address() as usize - self.constants.start
    }

    /// Notes the reason of a failure, for the driver to count.
    pub fn or_fall_back<T>(&mut self, result: Result<T, Fallback>) -> Option<T> {
        result.map_err(|why| self.fallbacks.insert(why)).ok()
    }

    /// Without the handler.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        match &self.blocks[block].exit {
            Exit::Jump(to) => std::slice::from_ref(to),
            Exit::Branch(_, both) => both,
            Exit::Table(table) => &self.tables[*table],
            Exit::Stop => &[],
        }
    }

    /// With the handler.
    pub fn targets(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        (self.successors(block).iter().copied()).chain(self.blocks[block].handler)
    }

    /// No other block may share its table.
    pub fn redirect(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let map = |to| if to == old { new } else { to };
        match &mut self.blocks[block].exit {
            Exit::Jump(to) => *to = map(*to),
            Exit::Branch(_, both) => *both = both.map(map),
            Exit::Table(table) => self.tables[*table].iter_mut().for_each(|it| *it = map(*it)),
            Exit::Stop => {}
        }
    }

    fn redirect_all(&mut self, new: &PrimaryMap<BlockId, BlockId>) {
        for block in self.blocks.values_mut() {
            match &mut block.exit {
                Exit::Jump(to) => *to = new[*to],
                Exit::Branch(_, both) => *both = both.map(|to| new[to]),
                Exit::Table(_) | Exit::Stop => {}
            }
            block.handler = block.handler.map(|to| new[to]);
        }
        (self.tables.iter_mut().flatten()).for_each(|to| *to = new[*to]);
    }

    /// Where each block is in `order`, or 0.
    pub fn positions<K: EntityRef>(&self, order: &[BlockId]) -> PrimaryMap<BlockId, K> {
        let mut positions = filled(self.blocks.len(), K::new(0));
        for (position, block) in order.iter().enumerate() {
            positions[*block] = K::new(position);
        }
        positions
    }

    /// Renumbers all the blocks.
    pub fn reorder(&mut self, order: &[BlockId]) {
        self.redirect_all(&self.positions(order));
        let empty = || Block::new(Exit::Stop, false);
        let take = |old: &BlockId| std::mem::replace(&mut self.blocks[*old], empty());
        self.blocks = order.iter().map(take).collect();
    }

    /// Leads each edge past the blocks that only jump.
    pub fn skip_empty_blocks(&mut self) {
        let mut target: PrimaryMap<BlockId, BlockId> = self.blocks.keys().collect();
        for id in self.post_order() {
            if let (Exit::Jump(next), []) = (self.blocks[id].exit, &self.blocks[id].insts[..]) {
                target[id] = target[next];
            }
        }
        self.redirect_all(&target);
        for block in self.blocks.values_mut() {
            if let Exit::Branch(_, [taken, next]) = block.exit
                && taken == next
            {
                block.exit = Exit::Jump(next);
            }
        }
    }

    /// Replaces `block`'s jump with a copy of the block that it leads to.
    pub fn absorb(&mut self, block: BlockId, next: BlockId) {
        let copy = self.blocks[next].clone();
        let block = &mut self.blocks[block];
        block.insts.extend(copy.insts);
        (block.exit, block.handler) = (copy.exit, copy.handler);
    }

    /// Reachable blocks, each after its successors except along an edge that closes a cycle.
    pub fn post_order(&self) -> Vec<BlockId> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen = filled(self.blocks.len(), false);
        let mut path = vec![(BlockId::ENTRY, self.targets(BlockId::ENTRY))];
        seen[BlockId::ENTRY] = true;
        while let Some((block, rest)) = path.last_mut() {
            match rest.find(|next| !std::mem::replace(&mut seen[*next], true)) {
                Some(next) => path.push((next, self.targets(next))),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order
    }

    /// In the order of their numbers.
    pub fn reachable(&self) -> Vec<BlockId> {
        let mut blocks = self.post_order();
        blocks.sort_unstable();
        blocks
    }
}
