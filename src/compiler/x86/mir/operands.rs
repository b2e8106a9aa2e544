//! Registers by number, and what an instruction's encoding allows of its operands. An operand that
//! is no register always has `Register::None`.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

/// A set of registers: the general ones by number, then the vector ones, then the flags.
pub type Registers = u64;
pub const REGISTERS: usize = 32;
pub const FLAGS: Registers = 1 << REGISTERS;
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
pub const R15: u8 = 15;
/// In use everywhere, whether or not an instruction shows it.
pub const RESERVED: Registers = 1 << RSP | 1 << RBP | 1 << R15;

/// The numbers in a set of registers.
pub fn members(set: impl Into<Registers>) -> impl Iterator<Item = u8> {
    let mut set = set.into();
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        first
    })
}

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

/// Whether the encoding lets this register operand be any other register of its kind.
pub fn is_free_operand(x86: &Instruction, operand: u32) -> bool {
    use iced_x86::OpCodeOperandKind::*;
    let uses_high_byte = (0..x86.op_count())
        .any(|operand| (Register::AH..=Register::BH).contains(&x86.op_register(operand)));
    let kind = x86.op_code().op_kind(operand);
    let is_free = may_be_memory(x86, operand)
        || matches!(kind, r8_reg | r16_reg | r32_reg | r64_reg | xmm_reg)
        || matches!(kind, r32_rm | r64_rm | xmm_rm | r32_opcode | r64_opcode)
        || matches!(kind, r32_vvvv | r64_vvvv | xmm_vvvv);
    is_free && !uses_high_byte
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
    let result = x86.op0_register();
    let narrow = match x86.mnemonic() {
        Mnemonic::Movzx => result.size() >= 4,
        // These may leave it as it is, or change it without its being their result.
        Mnemonic::Bsf | Mnemonic::Bsr | Mnemonic::Cmpxchg => false,
        _ => result.is_gpr32(),
    };
    number(result).filter(|_| narrow)
}

/// Makes an operand that [`may_be_memory`] the word at this offset from the stack pointer.
pub fn set_slot(x86: &mut Instruction, operand: u32, offset: u64) {
    x86.set_op_register(operand, Register::None);
    x86.set_op_kind(operand, OpKind::Memory);
    x86.set_memory_base(Register::RSP);
    x86.set_memory_displacement64(offset);
    x86.set_memory_displ_size(u32::from(offset != 0));
}
