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

pub fn written(inst: &Instruction) -> Vec<Holder> {
    use Register::*;
    let is_write = |access| !matches!(access, OpAccess::Read | OpAccess::CondRead);
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(inst);
    let used = info.used_registers().iter();
    let used = used.filter(|it| is_write(it.access()));
    let mut registers = Vec::from_iter(used.map(|it| it.register().full_register()));
    if inst.mnemonic() == Mnemonic::Call {
        registers.extend([RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]);
    }
    let is_store = inst.op0_kind() == OpKind::Memory && is_write(info.op0_access());
    let slot = holder(inst, 0).filter(|_| is_store);
    Vec::from_iter(registers.into_iter().map(Holder::Register).chain(slot))
}

pub fn writes(inst: &Instruction, place: Holder) -> bool {
    written(inst).contains(&place)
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
            let next = listing.successors(&inst)?;
            (next.iter()).for_each(|to| listing.sources.entry(*to).or_default().push(at));
            listing.instructions.insert(at, inst);
            pending.extend(next);
        }
        Some(listing)
    }

    /// A branch's target comes first.
    pub fn successors(&self, inst: &Instruction) -> Option<Vec<u64>> {
        Some(match inst.flow_control() {
            FlowControl::IndirectBranch => return None,
            FlowControl::Return | FlowControl::Exception => vec![],
            FlowControl::UnconditionalBranch if self.relocation(inst).is_some() => vec![],
            FlowControl::UnconditionalBranch => vec![inst.near_branch64()],
            FlowControl::ConditionalBranch => vec![inst.near_branch64(), inst.next_ip()],
            _ => vec![inst.next_ip()],
        })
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

    /// Whether a claim lies on every way to `at`, with no call since. `claim_end` knows one by its start.
    pub fn is_claimed(&self, at: u64, claim_end: impl Fn(&Instruction) -> Option<u64>) -> bool {
        let claims = Vec::from_iter(
            self.instructions
                .values()
                .filter_map(|it| Some(it.ip()..claim_end(it)?)),
        );
        let (mut pending, mut seen) = (vec![at], BTreeSet::new());
        while let Some(at) = pending.pop() {
            let sources = self.sources.get(&at).into_iter().flatten();
            for &from in sources.filter(|from| !claims.iter().any(|it| it.contains(from))) {
                if from == 0 || self.instructions[&from].mnemonic() == Mnemonic::Call {
                    return false;
                }
                pending.extend(seen.insert(from).then_some(from));
            }
        }
        true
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
        origins: Vec::new(),
        ..*code
    }
}
