//! The x86-64 instructions that compute and move data.

use iced_x86::{
    ConditionCode, CpuidFeature, Instruction, InstructionInfoOptions, Mnemonic, OpAccess, OpKind,
    Register,
};

use super::{OUTSIDE, Reader, UNLISTED, between, condition, general};
use crate::compiler::verify::op::*;
use crate::compiler::verify::{Proof, require};
use crate::target::Cpu;

const RESULT: Reg = TEMPS[0];
const OTHER: Reg = TEMPS[1];
const LOADED: Reg = TEMPS[2];
/// The offset in a segment.
const WRAPPED: Reg = TEMPS[3];
const RAX: Reg = 0;
const RDX: Reg = 2;

impl Reader<'_> {
    /// An instruction whose operand lies in `gs`, at a sum of 32-bit registers.
    pub(super) fn in_segment(&mut self, inst: &Instruction, ops: &mut Vec<Op>) -> Proof {
        let registers = [inst.memory_base(), inst.memory_index()];
        let is_listed = inst.segment_prefix() == Register::GS
            && registers.iter().any(|it| it.is_gpr32())
            && inst.mnemonic() != Mnemonic::Lea;
        require(is_listed, UNLISTED)?;
        sum(inst, ops)?;
        ops.push(Op::Copy(WRAPPED, Arg::Reg(RESULT)));
        self.data(inst, ops)
    }

    pub(super) fn data(&mut self, inst: &Instruction, ops: &mut Vec<Op>) -> Proof {
        use Mnemonic::*;
        let mnemonic = inst.mnemonic();
        require(self.has_features(inst), UNLISTED)?;
        if matches!(mnemonic, Div | Idiv) {
            ops.push(Op::MayTrap);
        }
        let bits = width(inst, 0);
        let result = Arg::Reg(RESULT);
        match mnemonic {
            // A prefetch gives no value and cannot fault, whatever its address.
            Nop | Mfence | Prefetcht0 => {}
            Mov => {
                let value = self.operand(inst, 1, ops)?;
                self.note_move(inst, value);
                write(inst, value, ops)?;
            }
            Movzx | Movsx | Movsxd => {
                let value = self.operand(inst, 1, ops)?;
                let kind = [Resize::Sign, Resize::Zero][usize::from(mnemonic == Movzx)];
                ops.push(Op::Resize(RESULT, kind, width(inst, 1), value));
                write(inst, result, ops)?;
            }
            Lea => {
                sum(inst, ops)?;
                write(inst, result, ops)?;
            }
            Xor if between(inst, Xor).is_some_and(|[a, b]| a == b) => {
                self.note_move(inst, Arg::Imm(0));
                write(inst, Arg::Imm(0), ops)?;
                ops.push(Op::unknown(FLAGS));
            }
            Add | Sub | And | Or | Xor => {
                let (a, b) = (self.operand(inst, 0, ops)?, self.operand(inst, 1, ops)?);
                let (op, is_bitwise) = match mnemonic {
                    Add => (Binary::Add, false),
                    Sub => (Binary::Sub, false),
                    And => (Binary::And, true),
                    Or => (Binary::Or, true),
                    _ => (Binary::Xor, true),
                };
                let [a, b] = [(RESULT, a), (OTHER, b)].map(|(to, it)| match is_bitwise {
                    true => low(to, bits, it, ops),
                    false => it,
                });
                ops.extend([Op::Binary(RESULT, op, a, b), Op::Test(bits, result)]);
                write(inst, result, ops)?;
            }
            Xchg if bits >= 32
                && let Some([a, b]) = between(inst, Xchg) =>
            {
                let (a, b) = (general(a)?, general(b)?);
                self.constants.swap(a.into(), b.into());
                ops.extend([
                    Op::Copy(RESULT, Arg::Reg(a)),
                    Op::Resize(a, Resize::Zero, bits, Arg::Reg(b)),
                    Op::Resize(b, Resize::Zero, bits, result),
                ]);
            }
            Andn => {
                let (a, b) = (self.operand(inst, 1, ops)?, self.operand(inst, 2, ops)?);
                let b = low(OTHER, bits, b, ops);
                ops.push(Op::Binary(RESULT, Binary::Sub, Arg::Imm(-1), a));
                ops.extend([
                    Op::Binary(RESULT, Binary::And, result, b),
                    Op::Test(bits, result),
                ]);
                write(inst, result, ops)?;
            }
            Neg => {
                let value = self.operand(inst, 0, ops)?;
                ops.push(Op::Binary(RESULT, Binary::Sub, Arg::Imm(0), value));
                ops.push(Op::Test(bits, result));
                write(inst, result, ops)?;
            }
            Imul if inst.op_count() > 1 => {
                let last = inst.op_count() - 1;
                let a = self.operand(inst, last - 1, ops)?;
                let b = self.operand(inst, last, ops)?;
                ops.extend([Op::Binary(RESULT, Binary::Mul, a, b), Op::unknown(FLAGS)]);
                write(inst, result, ops)?;
            }
            Shl | Shr | Sar | Shlx | Shrx | Sarx => self.shift(inst, ops)?,
            Cmp => {
                let (a, b) = (self.operand(inst, 0, ops)?, self.operand(inst, 1, ops)?);
                self.clamp = self.guess(b);
                ops.push(Op::Compare(FLAGS, bits, a, b));
            }
            Test => {
                let (mut a, b) = (self.operand(inst, 0, ops)?, self.operand(inst, 1, ops)?);
                if a != b {
                    ops.push(Op::Binary(RESULT, Binary::And, a, b));
                    a = result;
                }
                ops.push(Op::Compare(FLAGS, bits, a, Arg::Imm(0)));
            }
            Div if bits >= 32 => {
                let divisor = self.operand(inst, 0, ops)?;
                let divisor = low(OTHER, bits, divisor, ops);
                ops.extend([
                    // The quotient is only known if the dividend's upper half is zero.
                    Op::Compare(FLAGS, bits, Arg::Reg(RDX), Arg::Imm(0)),
                    Op::Resize(RESULT, Resize::Zero, bits, Arg::Reg(RAX)),
                    Op::Binary(RESULT, Binary::Quotient, result, divisor),
                    Op::unknown(LOADED),
                    Op::Select(RESULT, Cond::Equal, bits, [result, Arg::Reg(LOADED)]),
                    Op::Resize(RAX, Resize::Zero, bits, result),
                    Op::Binary(RESULT, Binary::Remainder, Arg::Reg(LOADED), divisor),
                    Op::Resize(RDX, Resize::Zero, bits, result),
                    Op::unknown(FLAGS),
                ]);
            }
            Popcnt | Lzcnt | Tzcnt => {
                self.operand(inst, 1, ops)?;
                ops.extend([Op::UpTo(RESULT, bits.into()), Op::unknown(FLAGS)]);
                write(inst, result, ops)?;
            }
            // They give a bit's position, or anything at all for zero.
            Bsf | Bsr if bits >= 32 => {
                let (to, value) = (general(inst.op0_register())?, self.operand(inst, 1, ops)?);
                ops.extend([
                    Op::Compare(FLAGS, bits, value, Arg::Imm(0)),
                    Op::UpTo(RESULT, u64::from(bits) - 1),
                    Op::unknown(LOADED),
                    Op::Select(LOADED, Cond::Equal, 64, [Arg::Reg(LOADED), result]),
                    // Only the zero flag is that of the comparison.
                    Op::unknown(FLAGS),
                    Op::Select(to, Cond::Equal, 64, [Arg::Reg(LOADED), result]),
                ]);
            }
            Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns
            | Cmovp | Cmovnp | Cmovl | Cmovge | Cmovle | Cmovg => {
                let (to, value) = (general(inst.op0_register())?, self.operand(inst, 1, ops)?);
                let arms = [value, Arg::Reg(to)];
                ops.push(Op::Select(RESULT, condition(inst), bits, arms));
                write(inst, result, ops)?;
            }
            _ if inst.condition_code() != ConditionCode::None && bits == 8 => {
                require(inst.flow_control() == iced_x86::FlowControl::Next, UNLISTED)?;
                ops.push(Op::UpTo(RESULT, 1));
                write(inst, result, ops)?;
            }
            // With an operand in memory, these would reach beyond it.
            Bts if inst.op0_register().is_gpr64() && inst.op1_kind() == OpKind::Immediate8 => {
                let (value, bit) = (self.operand(inst, 0, ops)?, 1 << (inst.immediate8() % 64));
                ops.extend([
                    Op::Binary(RESULT, Binary::Or, value, Arg::Imm(bit)),
                    Op::unknown(FLAGS),
                ]);
                write(inst, result, ops)?;
            }
            Bt if inst.op0_kind() == OpKind::Register => self.opaque(inst, ops)?,
            Adc | Sbb | Not | Inc | Dec | Mul | Mulx | Imul | Div | Idiv | Cbw | Cwd | Cwde
            | Cdq | Cdqe | Cqo | Rol | Ror | Rorx | Shld | Bswap | Blsi | Blsr | Blsmsk | Bzhi
            | Xchg | Xadd | Cmpxchg | Vzeroupper => self.opaque(inst, ops)?,
            _ => {
                let mut registers = (0..inst.op_count()).map(|it| inst.op_register(it));
                let is_vector = registers.any(|it| it.is_xmm() || it.is_ymm());
                require(is_vector, UNLISTED)?;
                self.opaque(inst, ops)?;
            }
        }
        Ok(())
    }

    fn note_move(&mut self, inst: &Instruction, value: Arg) {
        if let Ok(to) = general(inst.op0_register()) {
            self.constants[to as usize] = self.guess(value);
        }
        if let Arg::Imm(value) = value {
            self.latest = value as u32;
        }
    }

    /// The constant that an operand may be. One from memory was most likely spilled just now.
    fn guess(&self, operand: Arg) -> u32 {
        match operand {
            Arg::Imm(number) => number as u32,
            Arg::Reg(register) => *self
                .constants
                .get(register as usize)
                .unwrap_or(&self.latest),
        }
    }

    fn has_features(&mut self, inst: &Instruction) -> bool {
        use CpuidFeature::*;
        inst.cpuid_features().iter().all(|feature| match feature {
            INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64 | CMOV | MULTIBYTENOP | SSE | SSE2 => {
                true
            }
            SSE3 | SSSE3 | SSE4_1 | SSE4_2 | POPCNT | LZCNT | BMI1 | BMI2 | AVX | AVX2 | FMA
            | F16C => {
                self.has_read_extensions = true;
                self.cpu == Cpu::X86_64V3
            }
            _ => false,
        })
    }

    /// Its upper bits may be anything.
    #[inline(always)]
    pub(super) fn operand(&self, inst: &Instruction, which: u32, ops: &mut Vec<Op>) -> Proof<Arg> {
        Ok(match inst.op_kind(which) {
            OpKind::Register => Arg::Reg(general(inst.op_register(which))?),
            OpKind::Memory if inst.memory_base() == Register::RIP => {
                let offset = inst.memory_displacement64() as i64;
                Arg::Imm(self.text.number(offset, bytes(inst)?.into())?)
            }
            OpKind::Memory => {
                ops.push(Op::Load(LOADED, address(inst)?, bytes(inst)?));
                Arg::Reg(LOADED)
            }
            _ => Arg::Imm(inst.try_immediate(which).or(Err(UNLISTED))? as i64),
        })
    }

    fn shift(&self, inst: &Instruction, ops: &mut Vec<Op>) -> Proof {
        use Mnemonic::*;
        let (bits, last) = (width(inst, 0), inst.op_count() - 1);
        let value = self.operand(inst, last - 1, ops)?;
        let most = if bits == 64 { 63 } else { 31 };
        let count = match self.operand(inst, last, ops)? {
            Arg::Imm(count) => Arg::Imm(count & most),
            count => {
                ops.push(Op::Binary(OTHER, Binary::And, count, Arg::Imm(most)));
                Arg::Reg(OTHER)
            }
        };
        let result = Arg::Reg(RESULT);
        match (inst.mnemonic(), count) {
            (Shl | Shlx, Arg::Imm(count)) => {
                ops.push(Op::Binary(RESULT, Binary::Mul, value, Arg::Imm(1 << count)));
            }
            (Shr | Shrx, _) => {
                let value = low(RESULT, bits, value, ops);
                ops.push(Op::Binary(RESULT, Binary::ShiftRight, value, count));
            }
            (Sar | Sarx, Arg::Imm(count)) if count < bits.into() => {
                let value = low(RESULT, bits, value, ops);
                ops.push(Op::Binary(
                    RESULT,
                    Binary::ShiftRight,
                    value,
                    Arg::Imm(count),
                ));
                ops.push(Op::Resize(RESULT, Resize::Sign, bits - count as u8, result));
            }
            _ => ops.push(Op::unknown(RESULT)),
        }
        if inst.op_count() == 2 {
            ops.push(Op::unknown(FLAGS));
        }
        write(inst, result, ops)
    }

    /// An instruction of which only the access and the registers that it changes matter.
    fn opaque(&mut self, inst: &Instruction, ops: &mut Vec<Op>) -> Proof {
        use Mnemonic::*;
        let reads = |access| matches!(access, OpAccess::Read | OpAccess::CondRead);
        let options = InstructionInfoOptions::NO_MEMORY_USAGE;
        let info = self.info.info_options(inst, options);
        let mut changed = 0u16;
        for used in info.used_registers() {
            if used.register().is_gpr() && !reads(used.access()) {
                changed |= 1 << used.register().full_register().number();
            }
        }
        let accesses: [_; 5] = std::array::from_fn(|it| info.op_access(it as u32));
        for which in 0..inst.op_count() {
            let register = inst.op_register(which);
            match inst.op_kind(which) {
                OpKind::Register if register.is_xmm() || register.is_ymm() => {}
                OpKind::Memory if !reads(accesses[which as usize]) => {
                    ops.push(Op::unknown(RESULT));
                    ops.push(Op::Store(address(inst)?, bytes(inst)?, Arg::Reg(RESULT)));
                }
                _ => drop(self.operand(inst, which, ops)?),
            }
        }
        // A masked access need not fault, and these would be taken to show that it could not.
        let is_masked = matches!(
            inst.mnemonic(),
            Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq
        );
        require(!is_masked, UNLISTED)?;
        let first = general(inst.op0_register()).ok();
        let is_certain = matches!(accesses[0], OpAccess::Write | OpAccess::ReadWrite);
        for register in (0..16).filter(|register| changed >> register & 1 == 1) {
            let bits = match inst.mnemonic() {
                Pextrb | Vpextrb => 8,
                Pextrw | Vpextrw => 16,
                Pmovmskb | Vpmovmskb if inst.op1_register().is_xmm() => 16,
                Movmskps | Vmovmskps | Movmskpd | Vmovmskpd => 8,
                Cdq => 32,
                Mul | Imul | Idiv | Mulx if width(inst, 0) == 32 => 32,
                _ if first == Some(register) && is_certain && width(inst, 0) == 32 => 32,
                _ => 64,
            };
            ops.push(Op::UpTo(register, ones(bits)));
        }
        if inst.rflags_modified() != 0 {
            ops.push(Op::unknown(FLAGS));
        }
        Ok(())
    }
}

fn low(to: Reg, bits: u8, value: Arg, ops: &mut Vec<Op>) -> Arg {
    if let Arg::Imm(number) = value {
        return Arg::Imm(number & ones(bits) as i64);
    }
    ops.push(Op::Resize(to, Resize::Zero, bits, value));
    Arg::Reg(to)
}

/// The bits of an operand, if it is a general register or as short as one.
fn width(inst: &Instruction, which: u32) -> u8 {
    let bytes = match inst.op_kind(which) {
        OpKind::Register => inst.op_register(which).size(),
        _ => inst.memory_size().size(),
    };
    bytes.clamp(1, 8) as u8 * 8
}

fn bytes(inst: &Instruction) -> Proof<u8> {
    let bytes = inst.memory_size().size();
    require((1..=32).contains(&bytes), UNLISTED)?;
    Ok(bytes as u8)
}

fn address(inst: &Instruction) -> Proof<Address> {
    match inst.has_segment_prefix() {
        true => Ok(Address {
            index: Some(WRAPPED),
            ..Address::at(SEGMENT, 0)
        }),
        false => terms(inst, Register::is_gpr64),
    }
}

/// Those of the memory operand, whose registers must all be of one kind.
fn terms(inst: &Instruction, is_kind: fn(Register) -> bool) -> Proof<Address> {
    let register = |register: Register| match register {
        Register::None => Ok(None),
        _ if is_kind(register) => Ok(Some(register.number() as Reg)),
        _ => Err(UNLISTED),
    };
    let index = register(inst.memory_index())?;
    // Only an address without any register can be larger, and `sum` wraps one of 32 bits.
    let offset = inst.memory_displacement32() as i32;
    require(
        index.is_some()
            || inst.memory_base() != Register::None
            || i64::from(offset) == inst.memory_displacement64() as i64,
        UNLISTED,
    )?;
    Ok(Address {
        base: register(inst.memory_base())?,
        index,
        shift: index.map_or(0, |_| inst.memory_index_scale().ilog2() as u8),
        offset,
    })
}

/// Leaves the address in [`RESULT`], without any segment's base.
fn sum(inst: &Instruction, ops: &mut Vec<Op>) -> Proof {
    if inst.memory_base() == Register::RIP {
        let offset = (inst.memory_displacement64() as i64).try_into();
        ops.push(Op::Label(RESULT, offset.or(Err(OUTSIDE))?));
        return Ok(());
    }
    let wraps = inst.memory_base().is_gpr32() || inst.memory_index().is_gpr32();
    let address = terms(
        inst,
        [Register::is_gpr64, Register::is_gpr32][usize::from(wraps)],
    )?;
    let (offset, result) = (Arg::Imm(address.offset.into()), Arg::Reg(RESULT));
    ops.push(match address.base.map(Arg::Reg) {
        Some(base) if address.offset == 0 => Op::Copy(RESULT, base),
        Some(base) => Op::Binary(RESULT, Binary::Add, base, offset),
        None => Op::Copy(RESULT, offset),
    });
    if let Some(mut index) = address.index.map(Arg::Reg) {
        if address.shift > 0 {
            let scale = Arg::Imm(1 << address.shift);
            ops.push(Op::Binary(OTHER, Binary::Mul, index, scale));
            index = Arg::Reg(OTHER);
        }
        ops.push(Op::Binary(RESULT, Binary::Add, result, index));
    }
    if wraps {
        ops.push(Op::Resize(RESULT, Resize::Zero, 32, result));
    }
    Ok(())
}

/// To the first operand.
#[inline(always)]
pub fn write(inst: &Instruction, value: Arg, ops: &mut Vec<Op>) -> Proof {
    if inst.op0_kind() == OpKind::Memory {
        ops.push(Op::Store(address(inst)?, bytes(inst)?, value));
        return Ok(());
    }
    let to = general(inst.op0_register())?;
    ops.push(match width(inst, 0) {
        bits @ 32.. => Op::Resize(to, Resize::Zero, bits, value),
        bits => Op::Resize(to, Resize::Partial, bits, value),
    });
    Ok(())
}
