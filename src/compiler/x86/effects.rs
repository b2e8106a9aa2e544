//! What an instruction reads and writes: registers, flags and spill slots.

use std::ops::Range;

use iced_x86::{
    Code, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, OpKind,
    Register,
};

use super::body::Inst;
use super::convention::{CALLEE_SAVED, Callee, Passed};
use crate::target::Cpu;

/// A set of registers: the general ones by number, then the vector ones, then the flags.
pub type Registers = u64;
pub const REGISTERS: usize = 32;
pub const FLAGS: Registers = 1 << REGISTERS;
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
pub const R15: u8 = 15;
/// In use everywhere, whether or not an instruction shows it.
pub const RESERVED: Registers = 1 << RSP | 1 << RBP | 1 << R15;

/// A set of the lowest 128 words of the frame.
pub type Slots = u128;

/// The register's place in [`Registers`].
pub fn number(register: Register) -> Option<u8> {
    let full = register.full_register();
    match () {
        () if full.is_gpr64() => Some(full.number() as u8),
        () if full.is_zmm() && full.number() < 16 => Some(16 + full.number() as u8),
        () => None,
    }
}

/// The register of this `number` that is as wide as `like`.
pub fn renumber(like: Register, number: u8) -> Register {
    let number = u32::from(number % 16);
    match like.size() {
        // AH, CH, DH and BH lie between BL and SPL.
        1 => Register::AL + number + if number < 4 { 0u32 } else { 4 },
        2 => Register::AX + number,
        4 => Register::EAX + number,
        8 => Register::RAX + number,
        _ => Register::XMM0 + number,
    }
}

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
    pub form: Form,
}

/// The instructions that only move a whole register. Slots are named by their first word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Other,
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

    /// `mov eax, eax`.
    pub fn extension(&mut self) -> Inst {
        let x86 = Instruction::with2(Code::Mov_r32_rm32, Register::EAX, Register::EAX);
        self.inst(x86.expect("the operands fit"))
    }

    pub fn effects(&mut self, x86: &Instruction) -> Effects {
        let info = self
            .factory
            .info_options(x86, InstructionInfoOptions::NO_MEMORY_USAGE);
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
                _ => {}
            }
        }
        effects.form = self.form(x86, &effects);
        effects
    }

    fn form(&self, x86: &Instruction, effects: &Effects) -> Form {
        use Code::*;
        let register = |operand| {
            (x86.op_kind(operand) == OpKind::Register).then(|| number(x86.op_register(operand)))?
        };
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
            _ => return Form::Other,
        };
        let start = x86.memory_displacement64();
        let whole_slot = effects.slot_count > 0
            && !extends
            && start.is_multiple_of(8)
            && start >= self.spill_area.start
            && start + x86.memory_size().size() as u64 <= self.spill_area.end;
        match (register(0), register(1)) {
            (Some(RSP | RBP), _) | (_, Some(RBP)) => Form::Other,
            (Some(to), Some(from)) if extends => Form::Extend { to, from },
            (Some(to), Some(from)) => Form::Copy { to, from },
            (Some(to), None) if whole_slot => Form::Reload {
                to,
                slot: effects.first_slot,
            },
            (None, Some(from)) if whole_slot => Form::Spill {
                slot: effects.first_slot,
                from,
            },
            _ => Form::Other,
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

/// Whether the encoding lets this register operand be any other register of its kind.
pub fn is_free_operand(x86: &Instruction, operand: u32) -> bool {
    use iced_x86::OpCodeOperandKind::*;
    let uses_high_byte = (0..x86.op_count())
        .any(|operand| (Register::AH..=Register::BH).contains(&x86.op_register(operand)));
    !uses_high_byte
        && (may_be_memory(x86, operand)
            || matches!(
                x86.op_code().op_kind(operand),
                r8_reg
                    | r16_reg
                    | r32_reg
                    | r64_reg
                    | r32_rm
                    | r64_rm
                    | r32_vvvv
                    | r64_vvvv
                    | r32_opcode
                    | r64_opcode
                    | xmm_reg
                    | xmm_rm
                    | xmm_vvvv
            ))
}

pub fn may_be_memory(x86: &Instruction, operand: u32) -> bool {
    use iced_x86::OpCodeOperandKind::*;
    matches!(
        x86.op_code().op_kind(operand),
        r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | xmm_or_mem
    )
}

/// The register whose upper half is zero if this instruction changes it.
pub fn narrow_result(x86: &Instruction) -> Option<u8> {
    let result = Some(x86.op0_register())
        .filter(|_| x86.op_count() > 0 && x86.op0_kind() == OpKind::Register)?;
    let narrow = match x86.mnemonic() {
        Mnemonic::Movzx => result.size() >= 4,
        // These may leave it as it is, or change it without its being their result.
        Mnemonic::Bsf | Mnemonic::Bsr | Mnemonic::Cmpxchg => false,
        _ => result.is_gpr32(),
    };
    number(result).filter(|_| narrow)
}
