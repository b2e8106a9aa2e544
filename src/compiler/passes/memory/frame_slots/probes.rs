//! Keeps the traps of the accesses that go away, with as few instructions as will do.
//!
//! A probe is a load of one byte where accesses fault, and the access's own check elsewhere. None
//! is needed where an earlier one covers the same bytes. With only reads in between, an earlier
//! probe at the same index is made to reach further instead.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, InstructionData, types};
use smallvec::SmallVec;

use super::frame::Frame;
use super::slots::Slots;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{
    Access, BoundsCheck, Flow, Limit, LoadOrStore, is_bounds_trap, least_length, only_reads,
};
use crate::compiler::ir::build::before;

const MOST_KEPT: usize = 4;

/// `extent` bytes from the index at `distance` from the stack pointer.
#[derive(Clone, Copy)]
struct Reach {
    distance: i64,
    extent: i64,
}

impl Reach {
    /// An index further down could have wrapped.
    fn covers(&self, other: Self) -> bool {
        self.distance <= other.distance
            && other.distance + other.extent <= self.distance + self.extent
    }
}

#[derive(Clone, Copy)]
enum Probe {
    /// And how far its address lies from the index's.
    Load(Inst, i64),
    Check(Inst, BoundsCheck),
}

#[derive(Clone, Default)]
struct Known {
    /// Each with the probe that shows it, as long as that may still be changed.
    inside: SmallVec<[(Reach, Option<Probe>); MOST_KEPT]>,
}

pub fn keep_traps(env: &Env<'_>, func: &mut Function, flow: &Flow, frame: &Frame, slots: &Slots) {
    let mut at_end: SecondaryMap<Block, Known> = SecondaryMap::new();
    for block in flow.forward() {
        let dominator = flow.dominators.idom(block);
        let mut known = dominator.map_or_else(Known::default, |it| at_end[it].clone());
        for inst in func.layout.block_insts(block).collect::<Vec<_>>() {
            if slots.accesses.contains_key(&inst) {
                let found = &frame.accesses[&inst];
                let reach = Reach {
                    distance: found.start - found.access.offset,
                    extent: found.access.end(),
                };
                let faults = found.access.flags.trap_code().is_some();
                if slots.kept_stores.contains(&inst) {
                    known.settle();
                    if faults && !known.covers(reach) {
                        known.add(reach, None);
                    }
                } else if faults && !known.absorb(func, reach) {
                    known.add(reach, Some(probe(func, &found.access)));
                }
            } else if let Some(check) = BoundsCheck::of(env, func, inst) {
                let (Some(distance), Some(extent)) = (
                    frame.distance(check.index),
                    check
                        .extent_in(env, 0)
                        .and_then(|it| i32::try_from(it).ok()),
                ) else {
                    continue;
                };
                let reach = Reach {
                    distance,
                    extent: extent.into(),
                };
                match check.limit {
                    // Such a check cannot be written as `absorb` does.
                    Limit::Length(_)
                        if check.extent > least_length(env, 0) || !is_bounds_trap(func, inst) => {}
                    Limit::Length(_) if known.absorb(func, reach) => {
                        func.layout.remove_inst(inst);
                    }
                    Limit::Length(_) => known.add(reach, Some(Probe::Check(inst, check))),
                    Limit::Reservation(_) if known.covers(reach) => func.layout.remove_inst(inst),
                    Limit::Reservation(_) => {}
                }
            } else if !only_reads(func, inst) {
                known.settle();
            }
        }
        at_end[block] = known;
    }
}

/// Loads the last byte of `access`. Cranelift keeps a load that can trap, used or not.
fn probe(func: &mut Function, access: &Access) -> Probe {
    let LoadOrStore {
        address, offset, ..
    } = access.spelled;
    let last = offset + access.bytes as i32 - 1;
    let byte = before(func, access.inst)
        .ins()
        .uload8(types::I32, access.flags, address, last);
    Probe::Load(
        func.dfg.value_def(byte).unwrap_inst(),
        access.offset - i64::from(offset),
    )
}

impl Known {
    fn covers(&self, reach: Reach) -> bool {
        self.inside.iter().any(|(inside, _)| inside.covers(reach))
    }

    /// After an effect, no earlier probe may be made to trap more often.
    fn settle(&mut self) {
        self.inside.iter_mut().for_each(|(_, probe)| *probe = None);
    }

    fn add(&mut self, reach: Reach, probe: Option<Probe>) {
        if self.inside.len() == MOST_KEPT {
            self.inside.remove(MOST_KEPT - 1);
        }
        self.inside.push((reach, probe));
    }

    /// Whether an earlier probe covers `reach`, if need be by reaching further.
    fn absorb(&mut self, func: &mut Function, reach: Reach) -> bool {
        if self.covers(reach) {
            return true;
        }
        let mut same_index = self
            .inside
            .iter_mut()
            .filter(|it| it.0.distance == reach.distance);
        let Some((inside, Some(probe))) = same_index.find(|it| it.1.is_some()) else {
            return false;
        };
        *inside = reach;
        match *probe {
            Probe::Load(load, added) => {
                if let InstructionData::Load { offset, .. } = &mut func.dfg.insts[load] {
                    *offset = ((reach.extent - 1 - added) as i32).into();
                }
            }
            Probe::Check(trap, check) => {
                let mut cursor = before(func, trap);
                // The check that this stands in for took as much from the length without wrapping.
                let last = cursor.ins().iadd_imm_s(check.bound, -reach.extent);
                let outside = cursor
                    .ins()
                    .icmp(IntCC::UnsignedGreaterThan, check.wide_index, last);
                func.dfg.inst_args_mut(trap)[0] = outside;
            }
        }
        true
    }
}
