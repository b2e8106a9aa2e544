//! The stack frame: which of its words were Cranelift's spill slots, and which are ours now.

use std::ops::Range;

use iced_x86::{Code, Instruction, Register};

use super::fields::allocatable;
use super::moves::{Action, Place};
use crate::compiler::lower::Fallback;
use crate::compiler::x86::mir::{Body, Inst, stack::PROBED_FRAME};

pub struct Frame {
    area: Range<u64>,
    /// By word, whether a vector is spilled there. Those stay.
    holds_vector: Vec<bool>,
    /// By word, how many instructions spill a general register there.
    spills: Vec<u32>,
}

/// A spill or reload of a general register.
pub struct SlotMove {
    pub register: u8,
    pub word: u32,
    pub is_store: bool,
}

impl Frame {
    pub fn new(body: &Body) -> Result<Self, Fallback> {
        let area = body.spill_area.clone()?;
        let words = area.end as usize / 8;
        let mut frame = Self {
            area,
            holds_vector: vec![false; words],
            spills: vec![0; words],
        };
        let mut holds_integer = vec![false; words];
        for Inst { x86, .. } in body.blocks.values().flat_map(|block| &block.insts) {
            if let Some(SlotMove { word, is_store, .. }) = frame.slot_move(x86) {
                frame.spills[word as usize] += u32::from(is_store);
                holds_integer[word as usize] = true;
            } else if x86.memory_base() == Register::RSP {
                let start = x86.memory_displacement64() as usize;
                let end = start.saturating_add(x86.memory_size().size()).div_ceil(8);
                let covered = frame.holds_vector.get_mut(start / 8..end);
                covered.ok_or(Fallback::ReallocateStackUse)?.fill(true);
            }
        }
        let mut both = holds_integer.iter().zip(&frame.holds_vector);
        match both.any(|(integer, vector)| *integer && *vector) {
            true => Err(Fallback::ReallocateSharedSlot),
            false => Ok(frame),
        }
    }

    pub fn slot_move(&self, x86: &Instruction) -> Option<SlotMove> {
        let offset = x86.memory_displacement64();
        if x86.memory_base() != Register::RSP
            || x86.memory_index() != Register::None
            || !self.area.contains(&offset)
            || !offset.is_multiple_of(8)
        {
            return None;
        }
        let (register, is_store) = match x86.code() {
            Code::Mov_r64_rm64 => (x86.op0_register(), false),
            Code::Mov_rm64_r64 => (x86.op1_register(), true),
            _ => return None,
        };
        Some(SlotMove {
            register: allocatable(register)?,
            word: offset as u32 / 8,
            is_store,
        })
    }

    pub fn is_written_once(&self, word: u32) -> bool {
        self.spills[word as usize] == 1
    }

    pub fn holds_vectors(&self) -> bool {
        (self.holds_vector.iter().skip(self.area.start as usize / 8)).any(|holds| *holds)
    }

    pub fn old_words(&self) -> usize {
        self.holds_vector.len()
    }

    /// The offsets that new slots may have, lowest first.
    pub fn free_offsets(&self) -> impl Iterator<Item = u32> {
        (self.area.start as u32..PROBED_FRAME - 32)
            .step_by(8)
            .filter(|offset| self.holds_vector.get(*offset as usize / 8) != Some(&true))
    }

    /// Its size, with the new slots that `actions` write.
    pub fn bytes(&self, actions: &[Action]) -> Result<u32, Fallback> {
        let end = actions.iter().fold(0, |end, action| match action {
            Action::Move(Place::Slot(offset), _) => end.max(offset + 8),
            _ => end,
        });
        let vectors = self.holds_vector.iter().rposition(|holds| *holds);
        let vectors = vectors.map_or(0, |word| 8 * (word as u32 + 1));
        let bytes = (end.max(vectors).max(self.area.start as u32)).next_multiple_of(16);
        (bytes < PROBED_FRAME)
            .then_some(bytes)
            .ok_or(Fallback::ReallocateTooManySlots)
    }
}
