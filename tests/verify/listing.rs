//! An x86-64 function as the mutation test sees it. It owes nothing to the verifier.

use std::collections::{BTreeMap, BTreeSet};

use cargo_wasm_native::compiler::lower::{Code, code::Relocation};
use iced_x86::{
    Code as Opcode, Decoder, Encoder, FlowControl, Instruction, InstructionInfoFactory, Mnemonic,
    OpAccess, OpKind, Register,
};

pub struct Listing<'a> {
    pub code: &'a Code,
    pub instructions: BTreeMap<u64, Instruction>,
    /// What leads to each.
    sources: BTreeMap<u64, Vec<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Register(Register),
    /// At this offset from the stack pointer.
    Slot(u64),
}

pub fn holder(inst: &Instruction, operand: u32) -> Option<Holder> {
    let is_slot = (inst.memory_base(), inst.memory_index()) == (Register::RSP, Register::None);
    match inst.op_kind(operand) {
        OpKind::Register => Some(Holder::Register(inst.op_register(operand).full_register())),
        OpKind::Memory if is_slot => Some(Holder::Slot(inst.memory_displacement64())),
        _ => None,
    }
}

pub fn writes(inst: &Instruction, place: Holder) -> bool {
    let is_write = |access| !matches!(access, OpAccess::Read | OpAccess::CondRead);
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(inst);
    let Holder::Register(register) = place else {
        return inst.op_count() > 0
            && holder(inst, 0) == Some(place)
            && is_write(info.op0_access());
    };
    use Register::*;
    let mut used = info.used_registers().iter();
    inst.mnemonic() == Mnemonic::Call && ![RBX, R12, R13, R14, R15].contains(&register)
        || used.any(|it| it.register().full_register() == register && is_write(it.access()))
}

impl<'a> Listing<'a> {
    /// `None` for a function with a jump table or a handler.
    pub fn new(code: &'a Code) -> Option<Self> {
        code.handlers.is_empty().then_some(())?;
        let mut listing = Self {
            code,
            instructions: BTreeMap::new(),
            sources: BTreeMap::new(),
        };
        let mut pending = vec![0];
        while let Some(at) = pending.pop() {
            if listing.instructions.contains_key(&at) {
                continue;
            }
            let inst = Decoder::with_ip(64, &code.bytes[at as usize..], at, 0).decode();
            let next = match inst.flow_control() {
                FlowControl::IndirectBranch => return None,
                FlowControl::Return | FlowControl::Exception => vec![],
                FlowControl::UnconditionalBranch if listing.relocation(&inst).is_some() => vec![],
                FlowControl::UnconditionalBranch => vec![inst.near_branch64()],
                FlowControl::ConditionalBranch => vec![inst.near_branch64(), inst.next_ip()],
                _ => vec![inst.next_ip()],
            };
            (next.iter()).for_each(|to| listing.sources.entry(*to).or_default().push(at));
            listing.instructions.insert(at, inst);
            pending.extend(next);
        }
        Some(listing)
    }

    pub fn relocation(&self, inst: &Instruction) -> Option<&Relocation> {
        let mut all = self.code.relocations.iter();
        all.find(|it| (inst.ip()..inst.next_ip()).contains(&it.offset.into()))
    }

    /// The instructions that always run next, and only after this one.
    pub fn run_after(&self, first: &Instruction) -> impl Iterator<Item = &Instruction> {
        let next = |inst: &Instruction| {
            let is_only = self.sources.get(&inst.next_ip())? == &[inst.ip()];
            self.instructions.get(&inst.next_ip()).filter(|_| is_only)
        };
        std::iter::successors(next(first), move |it| next(it))
    }

    /// What may have computed the value that `place` has before `at`, whatever copied it since.
    /// An error is the register or slot that it came in by.
    pub fn origins(&self, place: Holder, at: u64) -> Vec<Result<&Instruction, Holder>> {
        let (mut found, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![(place, at)]);
        while let Some((place, at)) = pending.pop() {
            found.extend((at == 0).then_some(Err(place)));
            for &from in self.sources.get(&at).into_iter().flatten() {
                let inst = &self.instructions[&from];
                let copied = match inst.code() {
                    _ if !writes(inst, place) => Some(place),
                    Opcode::Mov_r64_rm64 | Opcode::Mov_rm64_r64 => holder(inst, 1),
                    Opcode::Xchg_rm64_r64 | Opcode::Xchg_r64_RAX => {
                        holder(inst, (holder(inst, 0) == Some(place)).into())
                    }
                    _ => None,
                };
                match copied {
                    Some(place) if seen.insert((place, from)) => pending.push((place, from)),
                    Some(_) => {}
                    None => found.push(Ok(inst)),
                }
            }
        }
        found
    }

    /// The most bits that `place` has before `at`, by a look at so many instructions behind it.
    pub fn bits(&self, place: Holder, at: u64, depth: u32) -> u32 {
        let origins = self.origins(place, at).into_iter();
        let each = origins.map(|it| it.map_or(64, |inst| self.bits_of(inst, depth)));
        each.max().unwrap_or(64)
    }

    fn bits_of(&self, inst: &Instruction, depth: u32) -> u32 {
        let most = match inst.op0_register() {
            register if register.is_gpr32() => 32,
            register if register.is_gpr64() && inst.mnemonic() != Mnemonic::Call => 64,
            _ => return 64,
        };
        let of = |place: Option<Holder>| match (place, depth) {
            (Some(place), 1..) => self.bits(place, inst.ip(), depth - 1).min(most),
            _ => most,
        };
        let constant = inst.try_immediate(1).ok();
        let operand = |it| {
            inst.try_immediate(it)
                .map_or_else(|_| of(holder(inst, it)), length)
        };
        let part = |it: Register| {
            if it == Register::None {
                0
            } else {
                of(Some(Holder::Register(it)))
            }
        };
        let bits = match inst.mnemonic() {
            Mnemonic::Mov => operand(1),
            Mnemonic::Movzx => 8 * inst.op1_register().size().max(inst.memory_size().size()) as u32,
            Mnemonic::Xor if holder(inst, 0) == holder(inst, 1) => 0,
            Mnemonic::And => operand(0).min(operand(1)),
            Mnemonic::Or | Mnemonic::Xor => operand(0).max(operand(1)),
            Mnemonic::Add => operand(0).max(operand(1)) + 1,
            Mnemonic::Shr => operand(0).saturating_sub(constant.unwrap_or(0) as u32),
            Mnemonic::Shl => operand(0) + constant.unwrap_or(64) as u32,
            Mnemonic::Lea => {
                let index = part(inst.memory_index()) + inst.memory_index_scale().ilog2();
                let offset = length(inst.memory_displacement64());
                part(inst.memory_base()).max(index).max(offset) + 2
            }
            _ if inst.condition_code() != iced_x86::ConditionCode::None => {
                operand(0).max(operand(1))
            }
            _ => most,
        };
        bits.min(most)
    }

    /// The function with `new` in place of `old`. One that is too long moves to the end, along with
    /// enough of those after it to make room for a jump.
    pub fn with(&self, old: &Instruction, new: &[u8], moves: bool) -> Option<Code> {
        const NOP: u8 = 0x90;
        let (mut bytes, start, mut end) =
            (self.code.bytes.clone(), old.ip() as usize, old.next_ip());
        let jump = |from: usize, to: usize| {
            [&[0xe9], &(to as i32 - from as i32 - 5).to_le_bytes()[..]].concat()
        };
        let mut new = new.to_vec();
        if moves {
            let mut following = self.run_after(old);
            while end < old.ip() + 5 {
                let inst = following
                    .next()
                    .filter(|it| it.flow_control() == FlowControl::Next)?;
                (!inst.is_ip_rel_memory_operand()).then_some(())?;
                end = inst.next_ip();
            }
            let moved = [&new, &bytes[old.next_ip() as usize..end as usize]].concat();
            new = jump(start, bytes.len());
            bytes.extend(moved);
            bytes.extend(jump(bytes.len(), end as usize));
        }
        bytes[start..end as usize].fill(NOP);
        bytes[start..start + new.len()].copy_from_slice(&new);
        Some(with_bytes(self.code, bytes))
    }
}

fn length(number: u64) -> u32 {
    64 - number.leading_zeros()
}

pub fn encode(inst: &Instruction) -> Option<Vec<u8>> {
    let mut encoder = Encoder::new(64);
    encoder.encode(inst, inst.ip()).ok()?;
    Some(encoder.take_buffer())
}

pub fn with_bytes(code: &Code, bytes: Vec<u8>) -> Code {
    Code {
        bytes,
        relocations: code
            .relocations
            .iter()
            .map(|it| Relocation { ..*it })
            .collect(),
        sites: Vec::new(),
        handlers: code.handlers.clone(),
        unwind: None,
        ..*code
    }
}
