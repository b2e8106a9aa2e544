//! Reads x86-64: here what changes control or the stack, and in `data` the rest.

mod data;

use cranelift_codegen::binemit::Reloc;
use iced_x86::{
    Code, ConditionCode, Decoder, DecoderOptions, Instruction, InstructionInfoFactory, Mnemonic,
    OpKind, Register,
};

use super::{FrontEnd, OUTSIDE, RELOCATED, Text, UNLISTED};
use crate::compiler::ir::Symbol;
use crate::compiler::verify::convention::X86_64;
use crate::compiler::verify::op::*;
use crate::compiler::verify::{Proof, require};
use crate::target::Cpu;

const STACK: Reg = X86_64.stack;

pub struct Reader<'a> {
    text: &'a Text<'a>,
    cpu: Cpu,
    has_read_extensions: bool,
    decoder: Decoder<'a>,
    info: InstructionInfoFactory,
    /// The last constant put in each register and in any, and the last that was compared with.
    /// They only serve to guess a jump table's length from the clamp of its index.
    constants: [u32; 16],
    latest: u32,
    clamp: u32,
}

impl FrontEnd for Reader<'_> {
    fn read(&mut self, offset: u32, ops: &mut Vec<Op>) -> Proof<(u32, Exit)> {
        let inst = self.decode_any(offset)?;
        let end = inst.next_ip32();
        if inst.has_segment_prefix() {
            self.text.constant(offset.into(), inst.len())?;
            return self.in_segment(&inst, ops).map(|()| (end, Exit::Next));
        }
        match self.text.relocations(offset as usize..end as usize) {
            [] => {}
            [it] if it.offset + 4 == end && it.addend == -4 => {
                return Ok((end, relocated(&inst, it.kind, it.target, ops)?));
            }
            _ => return Err(RELOCATED),
        }
        let sequence = match inst.code() {
            Code::Lea_r64_m => self.jump_table(&inst, ops),
            Code::Cmp_rm8_imm8 => self.claim(&inst, ops),
            _ if inst.op0_register() == Register::R11 => self.probes(&inst, ops),
            _ => None,
        };
        if let Some(found) = sequence {
            return Ok(found);
        }
        let [value, ..] = TEMPS;
        let top = Address::at(STACK, 0);
        let pop = |bytes| Op::Binary(STACK, Binary::Add, Arg::Reg(STACK), Arg::Imm(bytes));
        let mut exit = Exit::Next;
        match inst.code() {
            Code::Ud2 => exit = Exit::Trap,
            Code::Jmp_rel8_64 | Code::Jmp_rel32_64 => exit = Exit::Jump(target(&inst)?),
            _ if inst.is_jcc_short_or_near() => {
                exit = Exit::Branch(FLAGS, condition(&inst), target(&inst)?);
            }
            Code::Retnq | Code::Retnq_imm16 => {
                require(!has_size_prefix(self.text, &inst), UNLISTED)?;
                let arguments = (inst.op_count() == 1).then(|| inst.immediate16());
                let bytes = 8 + i64::from(arguments.unwrap_or(0));
                ops.extend([Op::Load(value, top, 8), pop(bytes), Op::Return(value)]);
                exit = Exit::Leave;
            }
            Code::Call_rm64 | Code::Jmp_rm64 => {
                require(!has_size_prefix(self.text, &inst), UNLISTED)?;
                let callee = self.operand(&inst, 0, ops)?;
                ops.push(Op::Copy(value, callee));
                if inst.code() == Code::Call_rm64 {
                    ops.push(Op::Call(Target::Indirect(value), self.popped(end)));
                } else {
                    ops.push(Op::TailCall(Target::Indirect(value)));
                    exit = Exit::Leave;
                }
            }
            Code::Push_r64 | Code::Push_rm64 => {
                let pushed = self.operand(&inst, 0, ops)?;
                ops.extend([
                    Op::Copy(value, pushed),
                    pop(-8),
                    Op::Store(top, 8, Arg::Reg(value)),
                ]);
            }
            Code::Pop_r64 | Code::Pop_rm64 => {
                ops.extend([Op::Load(value, top, 8), pop(8)]);
                data::write(&inst, Arg::Reg(value), ops)?;
            }
            _ => self.data(&inst, ops)?,
        }
        if let Exit::Jump(_) | Exit::Branch(..) = exit {
            require(!has_size_prefix(self.text, &inst), UNLISTED)?;
        }
        Ok((end, exit))
    }

    fn has_read_extensions(&self) -> bool {
        self.has_read_extensions
    }
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a Text<'a>, cpu: Cpu) -> Self {
        Self {
            text,
            cpu,
            has_read_extensions: false,
            decoder: Decoder::new(64, text.bytes, DecoderOptions::NONE),
            info: InstructionInfoFactory::new(),
            constants: [0; 16],
            latest: 0,
            clamp: 0,
        }
    }

    fn decode(&mut self, offset: u32) -> Proof<Instruction> {
        let inst = self.decode_any(offset)?;
        require(!inst.has_segment_prefix(), UNLISTED).map(|()| inst)
    }

    /// It may have a segment's prefix.
    #[inline(always)]
    fn decode_any(&mut self, offset: u32) -> Proof<Instruction> {
        (self.decoder.set_position(offset as usize)).or(Err(OUTSIDE))?;
        self.decoder.set_ip(offset.into());
        let inst = self.decoder.decode();
        let is_plain = !inst.has_rep_prefix() && !inst.has_repne_prefix();
        require(!inst.is_invalid() && is_plain, UNLISTED)?;
        Ok(inst)
    }

    /// The instructions after `first`, if none is relocated.
    fn following<const N: usize>(&mut self, first: &Instruction) -> Option<[Instruction; N]> {
        let (mut all, mut end) = ([*first; N], first.next_ip32());
        for inst in &mut all {
            *inst = self.decode(end).ok()?;
            end = inst.next_ip32();
        }
        let bytes = first.ip() as usize..end as usize;
        self.text.relocations(bytes).is_empty().then_some(all)
    }

    /// A caller takes back what its callee has popped before it uses the stack again.
    fn popped(&mut self, end: u32) -> u32 {
        let mut next = self.decode(end).ok();
        // The results may be moved first.
        for _ in 0..X86_64.results.len() {
            if let Some(copy) = next
                .filter(|it| between(it, Mnemonic::Mov).is_some_and(|[to, _]| to != Register::RSP))
            {
                next = self.decode(copy.next_ip32()).ok();
            }
        }
        let popped = next.and_then(|it| with_constant(&it, Mnemonic::Sub, Register::RSP));
        popped.unwrap_or(0)
    }

    /// `lea a, [table]; movsxd b, [a + index * 4]; add a, b; jmp a`.
    fn jump_table(&mut self, lea: &Instruction, ops: &mut Vec<Op>) -> Option<(u32, Exit)> {
        (lea.memory_base() == Register::RIP).then_some(())?;
        let [load, add, jump] = self.following(lea)?;
        let (a, b, index) = (lea.op0_register(), load.op0_register(), load.memory_index());
        let is_sequence = load.code() == Code::Movsxd_r64_rm32
            && load.op1_kind() == OpKind::Memory
            && (load.memory_base(), load.memory_index_scale()) == (a, 4)
            && load.memory_displacement64() == 0
            && index.is_gpr64()
            && (a != b && a != index)
            && between(&add, Mnemonic::Add) == Some([a, b])
            && (jump.code(), jump.op0_kind()) == (Code::Jmp_rm64, OpKind::Register)
            && jump.op0_register() == a
            && !has_size_prefix(self.text, &jump);
        is_sequence.then_some(())?;
        let count = self.clamp.checked_add(1)?;
        let [a, b, index] = [a, b, index].map(|it| it.number() as Reg);
        ops.push(Op::Dispatch(index, count));
        ops.extend([a, b, FLAGS].map(Op::unknown));
        let start = lea.memory_displacement64() as i64;
        Some((jump.next_ip32(), Exit::Table(start, count)))
    }

    /// `cmp byte [r15 + flag], 0; jne past; call [r15 + routine]; past:`.
    fn claim(&mut self, test: &Instruction, ops: &mut Vec<Op>) -> Option<(u32, Exit)> {
        let field = |inst: &Instruction| {
            let is_field = inst.op0_kind() == OpKind::Memory
                && (inst.memory_base(), inst.memory_index()) == (Register::R15, Register::None);
            is_field.then(|| inst.memory_displacement32() as i32)
        };
        let flag = field(test).filter(|_| test.immediate8() == 0)?;
        let [skip, call] = self.following(test)?;
        let is_sequence = (skip.code(), skip.len()) == (Code::Jne_rel8_64, 2)
            && skip.near_branch64() == call.next_ip()
            && call.code() == Code::Call_rm64
            && !has_size_prefix(self.text, &call);
        ops.push(Op::Claim(flag, field(&call).filter(|_| is_sequence)?));
        Some((call.next_ip32(), Exit::Next))
    }

    /// `mov t, rsp; sub t, n; again: sub rsp, page; mov [rsp], 0; cmp rsp, t; jne again;
    /// add rsp, n`.
    fn probes(&mut self, copy: &Instruction, ops: &mut Vec<Op>) -> Option<(u32, Exit)> {
        use Register::{R11, RSP};
        (between(copy, Mnemonic::Mov)? == [R11, RSP]).then_some(())?;
        let [end, step, touch, compare, again, back] = self.following(copy)?;
        let bytes = with_constant(&end, Mnemonic::Sub, R11)?;
        let page = with_constant(&step, Mnemonic::Sub, RSP)?;
        let is_sequence = (bytes > 0 && page >= 8 && bytes % page == 0)
            && (touch.code(), touch.op0_kind()) == (Code::Mov_rm32_imm32, OpKind::Memory)
            && (touch.memory_base(), touch.memory_index()) == (RSP, Register::None)
            && touch.memory_displacement64() == 0
            && matches!(
                between(&compare, Mnemonic::Cmp),
                Some([RSP, R11] | [R11, RSP])
            )
            && (again.mnemonic(), again.near_branch_target()) == (Mnemonic::Jne, step.ip())
            && !has_size_prefix(self.text, &again)
            && with_constant(&back, Mnemonic::Add, RSP) == Some(bytes);
        is_sequence.then_some(())?;
        ops.extend([Op::Probe(bytes), Op::unknown(11), Op::unknown(FLAGS)]);
        Some((back.next_ip32(), Exit::Next))
    }
}

/// An instruction whose last four bytes the linker fills in.
fn relocated(inst: &Instruction, kind: Reloc, symbol: Symbol, ops: &mut Vec<Op>) -> Proof<Exit> {
    let is_direct = matches!(
        kind,
        Reloc::X86PCRel4 | Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4
    );
    let is_relative = inst.memory_base() == Register::RIP;
    let (op, exit) = match (inst.code(), inst.len(), symbol) {
        (Code::Call_rel32_64, 5, _) if is_direct => {
            (Op::Call(Target::Direct(symbol), 0), Exit::Next)
        }
        (Code::Jmp_rel32_64, 5, _) if is_direct => {
            (Op::TailCall(Target::Direct(symbol)), Exit::Leave)
        }
        (code, _, Symbol::Table(table))
            if is_relative
                && (code == Code::Lea_r64_m && is_direct
                    || code == Code::Mov_r64_rm64 && kind == Reloc::X86GOTPCRel4) =>
        {
            (Op::Table(general(inst.op0_register())?, table), Exit::Next)
        }
        _ => return Err(RELOCATED),
    };
    ops.push(op);
    Ok(exit)
}

/// Makers disagree on what that prefix does to a jump.
fn has_size_prefix(text: &Text<'_>, inst: &Instruction) -> bool {
    let bytes = text.bytes[inst.ip() as usize..].iter();
    let mut prefixes = bytes.take_while(|byte| matches!(byte, 0x40..=0x4f | 0x66 | 0x67));
    prefixes.any(|byte| *byte == 0x66)
}

fn target(inst: &Instruction) -> Proof<i64> {
    require(inst.op0_kind() == OpKind::NearBranch64, UNLISTED)?;
    Ok(inst.near_branch64() as i64)
}

fn between(inst: &Instruction, mnemonic: Mnemonic) -> Option<[Register; 2]> {
    let kinds = || [inst.op0_kind(), inst.op1_kind()];
    (inst.mnemonic() == mnemonic && kinds() == [OpKind::Register; 2])
        .then(|| [inst.op0_register(), inst.op1_register()])
}

fn with_constant(inst: &Instruction, mnemonic: Mnemonic, register: Register) -> Option<u32> {
    let is_it = inst.mnemonic() == mnemonic && inst.op0_kind() == OpKind::Register;
    (is_it && inst.op0_register() == register).then_some(())?;
    inst.try_immediate(1).ok()?.try_into().ok()
}

/// The number of a general register, of which `register` is the lowest part.
fn general(register: Register) -> Proof<Reg> {
    let is_high = (Register::AH..=Register::BH).contains(&register);
    require(register.is_gpr() && !is_high, UNLISTED)?;
    Ok(register.full_register().number() as Reg)
}

fn condition(inst: &Instruction) -> Cond {
    match inst.condition_code() {
        ConditionCode::e => Cond::Equal,
        ConditionCode::ne => Cond::Unequal,
        ConditionCode::b => Cond::Below,
        ConditionCode::be => Cond::AtMost,
        ConditionCode::a => Cond::Above,
        ConditionCode::ae => Cond::AtLeast,
        ConditionCode::l => Cond::Less,
        ConditionCode::le => Cond::LessOrEqual,
        ConditionCode::g => Cond::Greater,
        ConditionCode::ge => Cond::GreaterOrEqual,
        ConditionCode::s => Cond::Negative,
        ConditionCode::ns => Cond::NotNegative,
        _ => Cond::Unknown,
    }
}
