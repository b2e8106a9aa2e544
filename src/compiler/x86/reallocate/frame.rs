//! The stack frame: which of its words were Cranelift's spill slots, and which are ours now.

use std::ops::Range;

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::form::ALLOCATABLE;
use crate::compiler::x86::body::{Body, Inst};
use crate::compiler::x86::decode::PROBED_FRAME;
use crate::compiler::x86::effects::number;

pub struct Frame {
    area: Range<u64>,
    /// By word, whether a vector is spilled there. Those stay.
    holds_vector: Vec<bool>,
}

/// A spill or reload of a general register.
pub struct SlotMove {
    pub register: u8,
    pub word: u32,
    pub is_store: bool,
}

impl Frame {
    /// `None` if a word serves for both kinds of register.
    pub fn new(body: &Body) -> Option<Self> {
        let area = body.spill_area.clone()?;
        let words = area.end as usize / 8;
        let mut frame = Self {
            area,
            holds_vector: vec![false; words],
        };
        let mut holds_integer = vec![false; words];
        for Inst { x86, .. } in body.blocks.iter().flat_map(|block| &block.insts) {
            if let Some(SlotMove { word, .. }) = frame.slot_move(x86) {
                holds_integer[word as usize] = true;
            } else if x86.memory_base() == Register::RSP {
                let start = x86.memory_displacement64() as usize;
                let end = start.checked_add(x86.memory_size().size())?.div_ceil(8);
                frame.holds_vector.get_mut(start / 8..end)?.fill(true);
            }
        }
        let mut both = holds_integer.iter().zip(&frame.holds_vector);
        (!both.any(|(integer, vector)| *integer && *vector)).then_some(frame)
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
            register: number(register).filter(|number| ALLOCATABLE & 1 << number != 0)?,
            word: offset as u32 / 8,
            is_store,
        })
    }

    pub fn holds_vectors(&self) -> bool {
        self.holds_vector
            .iter()
            .skip(self.area.start as usize / 8)
            .any(|holds| *holds)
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

    /// Its size, once the new slots reach up to `end`.
    pub fn bytes(&self, end: u32) -> u32 {
        let vectors = self.holds_vector.iter().rposition(|holds| *holds);
        let vectors = vectors.map_or(0, |word| 8 * (word as u32 + 1));
        (end.max(vectors).max(self.area.start as u32)).next_multiple_of(16)
    }
}

fn is(x86: &Instruction, mnemonic: Mnemonic, register: Register) -> bool {
    x86.mnemonic() == mnemonic && x86.op0_register() == register
}

fn adjusts_stack(x86: &Instruction, mnemonic: Mnemonic, bytes: u32) -> bool {
    is(x86, mnemonic, Register::RSP) && x86.try_immediate(1).ok() == Some(bytes.into())
}

/// What follows `push rbp; mov rbp, rsp; sub rsp, bytes`.
pub fn without_prologue(insts: &[Inst], bytes: u32) -> Option<&[Inst]> {
    let [push, copy, rest @ ..] = insts else {
        return None;
    };
    if !is(&push.x86, Mnemonic::Push, Register::RBP) || !is(&copy.x86, Mnemonic::Mov, Register::RBP)
    {
        return None;
    }
    match rest {
        _ if bytes == 0 => Some(rest),
        [grow, rest @ ..] if adjusts_stack(&grow.x86, Mnemonic::Sub, bytes) => Some(rest),
        _ => None,
    }
}

/// What precedes `add rsp, bytes; mov rsp, rbp; pop rbp`.
pub fn without_epilogue(insts: &[Inst], bytes: u32) -> Option<&[Inst]> {
    let [rest @ .., reset, pop] = insts else {
        return None;
    };
    if !is(&reset.x86, Mnemonic::Mov, Register::RSP) || !is(&pop.x86, Mnemonic::Pop, Register::RBP)
    {
        return None;
    }
    match rest {
        _ if bytes == 0 => Some(rest),
        [rest @ .., shrink] if adjusts_stack(&shrink.x86, Mnemonic::Add, bytes) => Some(rest),
        _ => None,
    }
}

/// A callee pops its arguments, and this makes room for them again. It needs no register, so
/// nothing but moves between registers ever comes between the two.
pub fn regrows_arguments(x86: &Instruction) -> bool {
    is(x86, Mnemonic::Sub, Register::RSP) && x86.op1_kind() != OpKind::Register
}

fn adjust_stack(short: Code, long: Code, bytes: u32) -> Option<Instruction> {
    let code = if bytes < 128 { short } else { long };
    (bytes > 0).then(|| Instruction::with2(code, Register::RSP, bytes).expect("it fits"))
}

pub fn prologue(bytes: u32) -> impl Iterator<Item = Instruction> {
    let link = [
        Instruction::with1(Code::Push_r64, Register::RBP),
        Instruction::with2(Code::Mov_rm64_r64, Register::RBP, Register::RSP),
    ];
    (link.into_iter().flatten()).chain(adjust_stack(
        Code::Sub_rm64_imm8,
        Code::Sub_rm64_imm32,
        bytes,
    ))
}

pub fn epilogue(bytes: u32) -> impl Iterator<Item = Instruction> {
    adjust_stack(Code::Add_rm64_imm8, Code::Add_rm64_imm32, bytes)
        .into_iter()
        .chain(Instruction::with1(Code::Pop_r64, Register::RBP))
}
