//! Cuts the frame into slots, and works out where each needs a block parameter.

use std::ops::Range;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{Frame, FrameAccess};
use crate::compiler::ir::analysis::{Flow, successors};
use crate::compiler::ir::build::type_of_size;

/// One bit for each slot.
pub type Set = u128;

/// With the next, these keep the pass linear.
const MOST_ROUNDS: usize = 16;
const STEPS_PER_INSTRUCTION: usize = 64;

pub struct Slot {
    pub start: i64,
    /// Of the slot's size.
    pub ty: Type,
}

pub struct Slots {
    /// Ascending.
    pub all: Vec<Slot>,
    /// The accesses that go away, and the slots that each covers.
    pub accesses: FxHashMap<Inst, Range<usize>>,
    /// Those among them that stay after all, since a callee may read what they write.
    pub kept_stores: FxHashSet<Inst>,
    /// The slots for which each block needs a parameter.
    pub parameters: SecondaryMap<Block, Set>,
}

pub fn members(set: Set) -> impl Iterator<Item = usize> {
    let rest = |set: &Set| Some(set & (set - 1)).filter(|rest| *rest != 0);
    std::iter::successors(Some(set).filter(|set| *set != 0), rest)
        .map(|set| set.trailing_zeros() as usize)
}

fn set_of(slots: &Range<usize>) -> Set {
    (Set::MAX >> (Set::BITS as usize - slots.len())) << slots.start
}

impl Slots {
    /// `None` if nothing can move to registers, or if finding out takes too long.
    pub fn choose(func: &Function, flow: &Flow, frame: &Frame) -> Option<Self> {
        let mut sorted: Vec<&FrameAccess> = frame.accesses.values().collect();
        sorted.sort_unstable_by_key(|found| (found.start, found.access.inst));
        let mut slots = Self {
            all: Vec::new(),
            accesses: FxHashMap::default(),
            kept_stores: FxHashSet::default(),
            parameters: SecondaryMap::new(),
        };
        // Accesses that overlap, directly or through others, move together or not at all.
        let mut groups: Vec<(&[&FrameAccess], Set)> = Vec::new();
        let mut reach = i64::MIN;
        let overlapping = sorted.chunk_by(|last, next| {
            reach = reach.max(last.end());
            next.start < reach
        });
        for group in overlapping {
            groups.push((group, slots.add(func, group)?));
        }

        let mut written = SecondaryMap::new();
        let live = slots.liveness(func, flow, frame, &mut written)?;
        let unwritten = live[func.layout.entry_block()?] | slots.lost_at_calls(func, frame, &live);
        let mut promoted = 0;
        for (group, set) in groups {
            if set & unwritten == 0 {
                promoted |= set;
            } else {
                for found in group {
                    slots.accesses.remove(&found.access.inst);
                }
            }
        }
        if let Some(&lowest) = frame.calls.values().min() {
            let stays = |inst: &Inst| {
                let found = &frame.accesses[inst];
                found.access.stored().is_some() && found.end() > lowest
            };
            slots.kept_stores = slots.accesses.keys().copied().filter(stays).collect();
        }
        (slots.accesses.len() > slots.kept_stores.len()).then_some(())?;
        slots.place_parameters(func, flow, &written, |block| live[block] & promoted)?;
        Some(slots)
    }

    fn add(&mut self, func: &Function, group: &[&FrameAccess]) -> Option<Set> {
        let mut cuts: Vec<i64> = group.iter().flat_map(|it| [it.start, it.end()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let first = self.all.len();
        for pair in cuts.windows(2) {
            let mut start = pair[0];
            while start < pair[1] {
                let ty = type_of_size(1 << (pair[1] - start).ilog2());
                self.all.push(Slot { start, ty });
                start += i64::from(ty.bytes());
            }
        }
        (self.all.len() <= Set::BITS as usize).then_some(())?;
        for found in group {
            let position = |at| self.all.partition_point(|slot| slot.start < at);
            let covered = position(found.start)..position(found.end());
            // A float should not cross a loop's edge in an integer register.
            let stored = found.access.stored().map(|it| func.dfg.value_type(it));
            if let Some(ty) = stored.filter(|ty| ty.is_float() && covered.len() == 1) {
                self.all[covered.start].ty = ty;
            }
            self.accesses.insert(found.access.inst, covered);
        }
        Some(set_of(&(first..self.all.len())))
    }

    /// The slots that may be read, from the start of each block, before they are written.
    fn liveness(
        &self,
        func: &Function,
        flow: &Flow,
        frame: &Frame,
        written: &mut SecondaryMap<Block, Set>,
    ) -> Option<SecondaryMap<Block, Set>> {
        let mut live: SecondaryMap<Block, Set> = SecondaryMap::new();
        for block in flow.forward() {
            for inst in func.layout.block_insts(block) {
                match self.accesses.get(&inst).map(set_of) {
                    Some(set) if frame.accesses[&inst].access.stored().is_some() => {
                        written[block] |= set;
                    }
                    Some(set) => live[block] |= set & !written[block],
                    None => {}
                }
            }
        }
        until_settled(|| {
            let mut changed = false;
            for block in flow.forward().rev() {
                let after = successors(func, block).fold(0, |set, next| set | live[next]);
                let added = after & !written[block] & !live[block];
                live[block] |= added;
                changed |= added != 0;
            }
            Some(changed)
        })?;
        Some(live)
    }

    /// The slots that are read after a call during which they lay below the stack pointer.
    fn lost_at_calls(
        &self,
        func: &Function,
        frame: &Frame,
        live: &SecondaryMap<Block, Set>,
    ) -> Set {
        let mut lost = 0;
        for block in func.layout.blocks().filter(|_| !frame.calls.is_empty()) {
            let mut needed = successors(func, block).fold(0, |set, next| set | live[next]);
            for inst in func.layout.block_insts(block).rev() {
                if let Some(set) = self.accesses.get(&inst).map(set_of) {
                    match frame.accesses[&inst].access.stored() {
                        Some(_) => needed &= !set,
                        None => needed |= set,
                    }
                } else if let Some(&top) = frame.calls.get(&inst) {
                    let below = members(needed).take_while(|slot| self.all[*slot].start < top);
                    lost = below.fold(lost, |lost, slot| lost | 1 << slot);
                }
            }
        }
        lost
    }

    /// A block needs a parameter for a live slot that is given a value between the block's
    /// immediate dominator and one of its predecessors.
    fn place_parameters(
        &mut self,
        func: &Function,
        flow: &Flow,
        written: &SecondaryMap<Block, Set>,
        live: impl Fn(Block) -> Set,
    ) -> Option<()> {
        let mut steps = STEPS_PER_INSTRUCTION * func.dfg.num_insts();
        until_settled(|| {
            let mut changed = false;
            for block in flow.forward().filter(|block| live(*block) != 0) {
                let (dominator, mut defined) = (flow.dominators.idom(block), 0);
                for edge in flow.cfg.pred_iter(block) {
                    let mut on_the_way = edge.block;
                    while Some(on_the_way) != dominator {
                        steps = steps.checked_sub(1)?;
                        defined |= written[on_the_way] | self.parameters[on_the_way];
                        on_the_way = flow.dominators.idom(on_the_way)?;
                    }
                }
                let needed = defined & live(block);
                changed |= std::mem::replace(&mut self.parameters[block], needed) != needed;
            }
            Some(changed)
        })
    }
}

/// Repeats `round` until it reports no change.
fn until_settled(mut round: impl FnMut() -> Option<bool>) -> Option<()> {
    for _ in 0..MOST_ROUNDS {
        if !round()? {
            return Some(());
        }
    }
    None
}
