//! BMI1, BMI2 and `lzcnt` in older instructions. The flags are dead after each.

use iced_x86::Code::{self, *};
use iced_x86::{Instruction, MemoryOperand, Mnemonic, Register};

use super::{Rewriter, Source, set_of};
use crate::compiler::x86::mir::{RESERVED, number, renumber};

/// An operation on 32 bits, and on 64.
type Sized = [Code; 2];

const AND: Sized = [And_r32_rm32, And_r64_rm64];
const NOT: Sized = [Not_rm32, Not_rm64];
const SHIFT_LEFT: Sized = [Shl_rm32_CL, Shl_rm64_CL];

impl Rewriter<'_> {
    pub(super) fn integer(&mut self) -> Option<()> {
        match self.inst.x86.mnemonic() {
            Mnemonic::Shlx => self.shift(SHIFT_LEFT),
            Mnemonic::Shrx => self.shift([Shr_rm32_CL, Shr_rm64_CL]),
            Mnemonic::Sarx => self.shift([Sar_rm32_CL, Sar_rm64_CL]),
            Mnemonic::Rorx => self.rotate(),
            Mnemonic::Andn => self.and_not(),
            Mnemonic::Bzhi => self.keep_low_bits(),
            Mnemonic::Blsr => self.with_predecessor(AND),
            Mnemonic::Blsmsk => self.with_predecessor([Xor_r32_rm32, Xor_r64_rm64]),
            Mnemonic::Blsi => self.lowest_bit(),
            Mnemonic::Mulx => self.high_product(),
            Mnemonic::Tzcnt if self.bits() == 32 => self.trailing_zeros_of_32(),
            Mnemonic::Lzcnt if self.bits() == 32 => self.leading_zeros_of_32(),
            Mnemonic::Tzcnt if self.bits() == 64 => self.scan(Bsf_r64_rm64, 64),
            Mnemonic::Lzcnt if self.bits() == 64 => self.leading_zeros_of_64(),
            _ => None,
        }
    }

    fn result(&self) -> Register {
        self.inst.x86.op0_register()
    }

    fn bits(&self) -> u32 {
        8 * self.result().size() as u32
    }

    fn sized(&self, codes: Sized) -> Code {
        codes[usize::from(self.bits() == 64)]
    }

    fn shift(&mut self, codes: Sized) -> Option<()> {
        let (value, count) = (self.source(1), self.inst.x86.op2_register());
        let work = self.workspace(value, set_of(count))?;
        self.copy(work, value);
        self.free |= self.dead & !set_of(work);
        self.shift_in_place(codes, work, count)?;
        self.finish_from(work)
    }

    /// The count must be in `cl`, and is not `value`.
    fn shift_in_place(&mut self, codes: Sized, value: Register, count: Register) -> Option<()> {
        let (code, rcx) = (self.sized(codes), set_of(Register::RCX));
        let count = number(count).filter(|it| RESERVED & 1 << it == 0)?;
        if 1 << count == rcx || self.free & rcx != 0 {
            let count = Source::Register(renumber(Register::ECX, count));
            self.copy(Register::ECX, count);
            self.push(Instruction::with2(code, value, Register::CL));
            return Some(());
        }
        let swap = Instruction::with2(Xchg_rm64_r64, Register::RCX, renumber(Register::RCX, count));
        let swapped = match set_of(value) == rcx {
            true => renumber(value, count),
            false => value,
        };
        self.push(swap.clone());
        self.push(Instruction::with2(code, swapped, Register::CL));
        self.push(swap);
        Some(())
    }

    fn rotate(&mut self) -> Option<()> {
        let (code, by) = (
            self.sized([Ror_rm32_imm8, Ror_rm64_imm8]),
            self.inst.x86.immediate8(),
        );
        self.copy(self.result(), self.source(1));
        self.push(Instruction::with2(code, self.result(), u32::from(by)));
        Some(())
    }

    fn and_not(&mut self) -> Option<()> {
        let (inverted, other) = (self.source(1), self.source(2));
        let work = self.workspace(inverted, other.registers())?;
        self.copy(work, inverted);
        self.push(Instruction::with1(self.sized(NOT), work));
        self.binary(self.sized(AND), work, other);
        self.finish_from(work)
    }

    /// A count of the whole width or more keeps every bit.
    fn keep_low_bits(&mut self) -> Option<()> {
        let (value, count) = (self.source(1), self.inst.x86.op2_register());
        let mask = self.workspace(value, value.registers() | set_of(count))?;
        let low_byte = renumber(Register::AL, number(count)?);
        self.push(Instruction::with2(Cmp_rm8_imm8, low_byte, self.bits()));
        self.push(Instruction::with2(
            self.sized([Sbb_r32_rm32, Sbb_r64_rm64]),
            mask,
            mask,
        ));
        self.shift_in_place(SHIFT_LEFT, mask, count)?;
        self.push(Instruction::with1(self.sized(NOT), mask));
        self.binary(self.sized(AND), mask, value);
        self.finish_from(mask)
    }

    /// The operand in a register, and another register to compute in.
    fn operand_and_workspace(&mut self) -> Option<(Register, Register)> {
        let value = self.in_register(self.source(1), self.result())?;
        Some((
            value,
            self.workspace(Source::Register(value), set_of(value))?,
        ))
    }

    fn with_predecessor(&mut self, codes: Sized) -> Option<()> {
        let (value, work) = self.operand_and_workspace()?;
        let less = MemoryOperand::with_base_displ(value.full_register(), -1);
        self.binary(
            self.sized([Lea_r32_m, Lea_r64_m]),
            work,
            Source::Memory(less),
        );
        self.binary(self.sized(codes), work, Source::Register(value));
        self.finish_from(work)
    }

    fn lowest_bit(&mut self) -> Option<()> {
        let (value, work) = self.operand_and_workspace()?;
        self.copy(work, Source::Register(value));
        self.push(Instruction::with1(self.sized([Neg_rm32, Neg_rm64]), work));
        self.binary(self.sized(AND), work, Source::Register(value));
        self.finish_from(work)
    }

    /// Where only the upper half is kept. `mul` takes `rax` for `rdx`, and overwrites both.
    fn high_product(&mut self) -> Option<()> {
        let (result, factor) = (self.result(), self.source(2));
        let [rax, rdx] = [0, 2].map(|number| renumber(result, number));
        if self.inst.x86.op1_register() != result {
            return None;
        }
        self.free &= !set_of(rax);
        let mut saved = Vec::new();
        for register in [Register::RAX, Register::RDX] {
            if (self.dead | set_of(result)) & set_of(register) == 0 {
                let copy = self.scratch(register)?;
                self.copy(copy, Source::Register(register));
                saved.push((register, copy));
            }
        }
        let other = match self.in_register(factor, result)? {
            factor if factor == rax => rdx,
            factor => {
                self.copy(rax, Source::Register(rdx));
                factor
            }
        };
        self.push(Instruction::with1(self.sized([Mul_rm32, Mul_rm64]), other));
        self.finish_from(rdx)?;
        for (register, copy) in saved {
            self.copy(register, Source::Register(copy));
        }
        Some(())
    }

    /// A bit above the operand stops the scan.
    fn trailing_zeros_of_32(&mut self) -> Option<()> {
        let wide = self.result().full_register();
        self.copy(self.result(), self.source(1));
        self.push(Instruction::with2(Bts_rm64_imm8, wide, 32));
        self.push(Instruction::with2(Bsf_r64_rm64, wide, wide));
        Some(())
    }

    /// A bit below the operand stops the scan, which then gives the operand's length.
    fn leading_zeros_of_32(&mut self) -> Option<()> {
        let (result, wide) = (self.result(), self.result().full_register());
        self.binary(Mov_r32_rm32, result, self.source(1));
        let mut doubled = MemoryOperand::with_base_displ(wide, 1);
        doubled.index = wide;
        self.binary(Lea_r64_m, wide, Source::Memory(doubled));
        self.push(Instruction::with2(Bsr_r64_rm64, wide, wide));
        self.push(Instruction::with1(Neg_rm32, result));
        self.push(Instruction::with2(Add_rm32_imm8, result, 32));
        Some(())
    }

    /// The position of a set bit among 64, or `if_zero`.
    fn scan(&mut self, code: Code, if_zero: u32) -> Option<()> {
        let result = self.result();
        self.binary(code, result, self.source(1));
        self.free |= self.dead & !set_of(result);
        let other = self.scratch(result)?;
        self.push(Instruction::with2(
            Mov_r32_imm32,
            other.full_register32(),
            if_zero,
        ));
        self.binary(Cmove_r64_rm64, result, Source::Register(other));
        Some(())
    }

    fn leading_zeros_of_64(&mut self) -> Option<()> {
        self.scan(Bsr_r64_rm64, 127)?;
        self.push(Instruction::with2(
            Xor_rm32_imm8,
            self.result().full_register32(),
            63,
        ));
        Some(())
    }
}
