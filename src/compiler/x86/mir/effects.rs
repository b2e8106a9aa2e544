//! What an instruction reads and writes: registers, flags and spill slots.

use std::ops::Range;

use iced_x86::{Code, Instruction, OpAccess, OpKind, Register};
use iced_x86::{InstructionInfoFactory, InstructionInfoOptions};

use super::convention::{CALLEE_SAVED, Callee, Passed};
use super::{FLAGS, Inst, R15, RBP, RESERVED, RSP, Registers, number, renumber};
use crate::target::Cpu;

/// A set of the lowest 128 words of the frame.
pub type Slots = u128;

#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub reads: Registers,
    /// What it may change.
    pub changes: Registers,
    /// What it replaces whole.
    pub defines: Registers,
    /// By position, the operands that are registers which it only reads.
    pub plain_inputs: u8,
    /// Whether the first operand is a whole register which it only writes.
    pub plain_output: bool,
    /// A call, a return or a tail call.
    pub is_transfer: bool,
    /// What a call returns.
    pub results: Option<Passed>,
    /// The words of spill slots that its memory operand covers.
    first_slot: u8,
    slot_count: u8,
    pub writes_slots: bool,
    /// Whether it stores anywhere but in the frame.
    pub writes_memory: bool,
    pub moves: Move,
}

/// The instructions that only move a whole register. Slots are named by their first word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Move {
    #[default]
    None,
    Copy {
        to: u8,
        from: u8,
    },
    /// `mov` of 32 bits, which is a copy if the upper half is zero already.
    Extend {
        to: u8,
        from: u8,
    },
    Spill {
        slot: u8,
        from: u8,
    },
    Reload {
        to: u8,
        slot: u8,
    },
}

impl Effects {
    pub fn slots(&self) -> Slots {
        ((1 << self.slot_count) - 1) << self.first_slot
    }

    /// Makes these the effects of a call.
    pub fn call(&mut self, callee: Callee) {
        let clobbered = (FLAGS | (FLAGS - 1)) & !(CALLEE_SAVED | RESERVED);
        self.reads |= callee.arguments;
        self.results = Some(callee.results);
        self.defines |= clobbered;
        // A callee that leaves for another instance by a tail call changes `r15`.
        self.changes |= clobbered | 1 << R15;
        self.is_transfer = true;
    }

    /// Makes these the effects of leaving the function with `values` in registers.
    pub fn leave(&mut self, values: Registers) {
        self.reads |= values | CALLEE_SAVED;
        self.is_transfer = true;
    }
}

pub struct Machine {
    factory: InstructionInfoFactory,
    /// The offsets from the stack pointer that only direct loads and stores reach, as far as
    /// [`Slots`] goes.
    spill_area: Range<u64>,
    has_avx: bool,
    pub has_bmi2: bool,
}

impl Machine {
    pub fn new(spill_area: Range<u64>, cpu: Cpu) -> Self {
        let mut machine = Self {
            factory: InstructionInfoFactory::new(),
            spill_area: spill_area.clone(),
            has_avx: cpu == Cpu::X86_64V3,
            has_bmi2: cpu == Cpu::X86_64V3,
        };
        machine.end_spill_area(spill_area.end);
        machine
    }

    pub fn end_spill_area(&mut self, end: u64) {
        self.spill_area.end = end.min(8 * u64::from(Slots::BITS));
    }

    /// A new instruction, which cannot trap.
    pub fn inst(&mut self, x86: Instruction) -> Inst {
        Inst {
            x86,
            effects: self.effects(&x86),
            changed: true,
            site: None,
            refers_to: None,
        }
    }

    pub fn effects(&mut self, x86: &Instruction) -> Effects {
        let info = (self.factory).info_options(x86, InstructionInfoOptions::NO_MEMORY_USAGE);
        let mut effects = Effects::default();
        for used in info.used_registers() {
            let register = number(used.register()).map_or(0, |number| 1 << number);
            match used.access() {
                OpAccess::Read | OpAccess::CondRead => effects.reads |= register,
                OpAccess::Write if used.register().size() >= 4 => effects.defines |= register,
                _ => {
                    effects.reads |= register;
                    effects.changes |= register;
                }
            }
        }
        // Cranelift never keeps some flags across an instruction that changes others.
        effects.defines |= if x86.rflags_modified() == 0 { 0 } else { FLAGS };
        effects.reads |= if x86.rflags_read() == 0 { 0 } else { FLAGS };
        effects.changes |= effects.defines;
        for operand in 0..x86.op_count() {
            let access = info.op_access(operand);
            match x86.op_kind(operand) {
                OpKind::Register if access == OpAccess::Read => {
                    effects.plain_inputs |= 1 << operand
                }
                OpKind::Register if operand == 0 => {
                    effects.plain_output =
                        access == OpAccess::Write && x86.op0_register().size() >= 4;
                }
                OpKind::Memory
                    if x86.memory_base() == Register::RSP && access != OpAccess::NoMemAccess =>
                {
                    let start = x86.memory_displacement64();
                    let end = start.saturating_add(x86.memory_size().size() as u64);
                    if x86.memory_index() == Register::None
                        && start < self.spill_area.end
                        && end > self.spill_area.start
                    {
                        effects.first_slot = (start / 8) as u8;
                        effects.slot_count =
                            (end.min(self.spill_area.end).div_ceil(8) - start / 8) as u8;
                        effects.writes_slots = access != OpAccess::Read;
                    }
                }
                OpKind::Memory => {
                    effects.writes_memory =
                        !matches!(access, OpAccess::Read | OpAccess::NoMemAccess)
                }
                _ => {}
            }
        }
        effects.moves = self.moves(x86, &effects);
        effects
    }

    fn moves(&self, x86: &Instruction, effects: &Effects) -> Move {
        use Code::*;
        let extends = match x86.code() {
            Mov_r32_rm32 | Mov_rm32_r32 => true,
            Mov_r64_rm64
            | Mov_rm64_r64
            | Movdqa_xmm_xmmm128
            | Movdqa_xmmm128_xmm
            | Movdqu_xmm_xmmm128
            | Movdqu_xmmm128_xmm
            | Movaps_xmm_xmmm128
            | VEX_Vmovdqa_xmm_xmmm128
            | VEX_Vmovdqa_xmmm128_xmm
            | VEX_Vmovdqu_xmm_xmmm128
            | VEX_Vmovdqu_xmmm128_xmm
            | VEX_Vmovaps_xmm_xmmm128 => false,
            _ => return Move::None,
        };
        let start = x86.memory_displacement64();
        let whole_slot = effects.slot_count > 0
            && !extends
            && start.is_multiple_of(8)
            && start >= self.spill_area.start
            && start + x86.memory_size().size() as u64 <= self.spill_area.end;
        let slot = effects.first_slot;
        match (number(x86.op0_register()), number(x86.op1_register())) {
            (Some(RSP | RBP), _) | (_, Some(RBP)) => Move::None,
            (Some(to), Some(from)) if extends => Move::Extend { to, from },
            (Some(to), Some(from)) => Move::Copy { to, from },
            (Some(to), None) if whole_slot => Move::Reload { to, slot },
            (None, Some(from)) if whole_slot => Move::Spill { slot, from },
            _ => Move::None,
        }
    }

    /// A copy of a whole register.
    pub fn copy(&self, to: u8, from: u8) -> Instruction {
        let (code, like) = match (to < 16, self.has_avx) {
            (true, _) => (Code::Mov_r64_rm64, Register::RAX),
            (false, true) => (Code::VEX_Vmovaps_xmm_xmmm128, Register::XMM0),
            (false, false) => (Code::Movaps_xmm_xmmm128, Register::XMM0),
        };
        Instruction::with2(code, renumber(like, to), renumber(like, from))
            .expect("the operands fit")
    }
}
