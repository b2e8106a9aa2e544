//! Puts AVX2 instructions in the place of their [stand-ins](crate::compiler::ir::wide).
//!
//! Cranelift copies and spills 128 bits. So this follows which registers and slots hold a wide
//! value, and widens each move of one. A wide spill gets a slot of its own at the top of the frame.
//! `vzeroupper` goes before the calls and returns that wide code can reach, since the host's SSE
//! code is slow on some processors until then.

mod prefetch;
mod vex;

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::CompiledCode;
use cranelift_codegen::entity::PrimaryMap;
use iced_x86::{Code, CpuidFeature, Instruction, Mnemonic, OpCodeOperandKind, OpKind, Register};

use super::mir::{BlockId, Body, Inst, Reference, Registers, filled, number, stack};
use crate::compiler::ir::Mark;
use crate::compiler::ir::wide::{self, Carrier, Constant, Template};
use crate::compiler::lower;
use crate::compiler::lower::code::marked_range;

const BYTES: usize = 32;

/// `code` and `compiled` are what `body` was decoded from. After `None` it is of no more use.
pub fn widen(
    body: &mut Body,
    code: &mut lower::Code,
    compiled: &CompiledCode,
    templates: &[Template],
) -> Option<()> {
    for inst in body.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Some(x86) = vex::with_vex(&inst.x86) {
            inst.replace(x86, &mut body.machine);
        }
    }
    let stand_ins = StandIns::find(body, compiled, templates)?;
    let entries = stand_ins.follow(body);
    let mut widener = Widener {
        code,
        constants: BTreeMap::new(),
        slots: BTreeMap::new(),
        old_frame: body.frame_bytes,
    };
    for id in body.reachable() {
        let (mut state, mut foldable) = (entries[id].clone(), false);
        for mut inst in std::mem::take(&mut body.blocks[id].insts) {
            let (before, template) = (state.clone(), stand_ins.of(&inst));
            state.pass(&inst, template);
            let follows_load =
                std::mem::replace(&mut foldable, template.is_some_and(|it| it.folds));
            if let Some(template) = template {
                if !widener.make_real(&mut inst, template, &before)? {
                    continue;
                }
                if follows_load {
                    body.blocks[id].insts.pop_if(|load| fold(load, &mut inst));
                }
            } else if before.moves_wide(&inst.x86) {
                widener.widen_move(&mut inst);
            } else if inst.effects.is_transfer && before.is_dirty {
                let clean = body.machine.inst(Instruction::with(Code::VEX_Vzeroupper));
                body.blocks[id].insts.push(clean);
            }
            body.blocks[id].insts.push(inst);
        }
    }
    prefetch::prefetch(body);
    if !widener.constants.is_empty() {
        body.constants.end = widener.code.bytes.len();
        body.constant_alignment = BYTES;
        widener.code.alignment = widener.code.alignment.max(BYTES as u32);
    }
    stack::enlarge(body, (BYTES * widener.slots.len()) as u32)
}

/// By the offsets that Cranelift gave them.
struct StandIns<'a>(BTreeMap<u64, &'a Template>);

impl<'a> StandIns<'a> {
    fn find(body: &Body, compiled: &CompiledCode, templates: &'a [Template]) -> Option<Self> {
        let mut found = BTreeMap::new();
        for Inst { x86, .. } in body.blocks.values().flat_map(|block| &block.insts) {
            if let Some(carrier) = carrier(x86)
                && let Some((_, Mark::Wide(number))) = marked_range(compiled, x86.ip() as u32)
                && templates[number as usize].carrier == carrier
                && *found.entry(number).or_insert(x86.ip()) != x86.ip()
            {
                return None;
            }
        }
        let is_missing = |mark| matches!(mark, Mark::Wide(number) if !found.contains_key(&number));
        let mut ranges = compiled.buffer.get_srclocs_sorted().iter();
        if ranges.any(|range| is_missing(range.loc.into())) {
            return None;
        }
        let by_offset = |(number, offset)| (offset, &templates[number as usize]);
        Some(Self(found.into_iter().map(by_offset).collect()))
    }

    fn of(&self, inst: &Inst) -> Option<&'a Template> {
        self.0.get(&inst.x86.ip()).copied()
    }

    /// The state at the start of each block.
    fn follow(&self, body: &Body) -> PrimaryMap<BlockId, State> {
        let mut entries = filled(body.blocks.len(), State::default());
        let (order, mut changed) = (body.post_order(), true);
        while std::mem::take(&mut changed) {
            for &id in order.iter().rev() {
                let mut state = entries[id].clone();
                (body.blocks[id].insts.iter()).for_each(|inst| state.pass(inst, self.of(inst)));
                body.targets(id)
                    .for_each(|next| changed |= entries[next].join(&state));
            }
        }
        entries
    }
}

/// What an instruction may stand in as.
fn carrier(x86: &Instruction) -> Option<Carrier> {
    use Mnemonic::*;
    let is_own = |base| matches!(base, Register::RSP | Register::RBP | Register::RIP);
    match x86.mnemonic() {
        Vsubps => Some(Carrier::Subtraction),
        Vfmadd132ps | Vfmadd213ps | Vfmadd231ps => Some(Carrier::MultiplyAdd),
        _ if is_move(x86) && has_memory(x86) && !is_own(x86.memory_base()) => Some(Carrier::Access),
        _ => None,
    }
}

fn is_move(x86: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(
        x86.mnemonic(),
        Vmovaps | Vmovapd | Vmovdqa | Vmovups | Vmovupd | Vmovdqu
    )
}

fn has_memory(x86: &Instruction) -> bool {
    x86.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// The offset in the frame of an operand.
fn slot(x86: &Instruction, operand: u32) -> Option<u64> {
    (x86.op_kind(operand) == OpKind::Memory && x86.memory_base() == Register::RSP)
        .then(|| x86.memory_displacement64())
}

/// A value is wide or narrow all its life, so where one is live, every path agrees on this.
#[derive(Clone, Default)]
struct State {
    registers: Registers,
    slots: BTreeSet<u64>,
    /// Whether an upper half may have been written since the last `vzeroupper`.
    is_dirty: bool,
}

impl State {
    fn is_wide(&self, x86: &Instruction, operand: u32) -> bool {
        match number(x86.op_register(operand)) {
            Some(register) => self.registers & 1 << register != 0,
            None => slot(x86, operand).is_some_and(|slot| self.slots.contains(&slot)),
        }
    }

    fn moves_wide(&self, x86: &Instruction) -> bool {
        is_move(x86)
            && self.is_wide(x86, 1)
            && (x86.op0_kind() == OpKind::Register || slot(x86, 0).is_some())
    }

    fn pass(&mut self, inst: &Inst, template: Option<&Template>) {
        let x86 = &inst.x86;
        let gives_wide = template.map_or(self.moves_wide(x86), |it| it.op.gives_wide());
        self.registers &= !inst.effects.changes;
        if let Some(register) = number(x86.op0_register()).filter(|_| gives_wide) {
            self.registers |= 1 << register;
            self.is_dirty = true;
        } else if let Some(slot) = slot(x86, 0) {
            match gives_wide {
                true => self.slots.insert(slot),
                false => self.slots.remove(&slot),
            };
        }
        if inst.effects.is_transfer {
            (self.registers, self.is_dirty) = (0, false);
        }
    }

    /// Returns whether it changed.
    fn join(&mut self, other: &Self) -> bool {
        let summary = |it: &Self| (it.registers, it.slots.len(), it.is_dirty);
        let before = summary(self);
        self.registers |= other.registers;
        self.slots.extend(&other.slots);
        self.is_dirty |= other.is_dirty;
        summary(self) != before
    }
}

struct Widener<'a> {
    code: &'a mut lower::Code,
    /// Where each lies in `code`.
    constants: BTreeMap<Constant, usize>,
    /// The place among the wide slots of each of Cranelift's that holds a wide value.
    slots: BTreeMap<u64, usize>,
    old_frame: u32,
}

impl Widener<'_> {
    /// Returns whether the instruction is still needed.
    fn make_real(&mut self, inst: &mut Inst, template: &Template, before: &State) -> Option<bool> {
        let (old, op) = (inst.x86, template.op);
        let mut new = old;
        new.set_code(match template.carrier {
            Carrier::MultiplyAdd => in_order_of(op.code, old.mnemonic()),
            _ => op.code,
        });
        let count = new.op_count() - u32::from(op.immediate.is_some());
        for operand in 0..count {
            let is_wide = is_ymm(new.op_code().op_kind(operand));
            if let Some(constant) = template.constant.filter(|_| operand == count - 1) {
                self.refer_to(constant, &mut new, operand);
            } else if let Some(register) = number(old.op_register(operand)) {
                let needs_wide = is_wide && operand > 0 && (op, operand) != (wide::JOIN, 1);
                if needs_wide && !before.is_wide(&old, operand) {
                    return None;
                }
                new.set_op_register(operand, vector(register, is_wide));
            } else if is_wide && template.carrier != Carrier::Access {
                return None;
            }
        }
        for unused in count..old.op_count() {
            new.set_op_kind(unused, OpKind::Register);
            new.set_op_register(unused, Register::None);
        }
        if let Some(immediate) = op.immediate {
            new.set_op_kind(count, OpKind::Immediate8);
            new.set_immediate8(immediate);
        }
        let reads_constant = has_memory(&new) && new.is_ip_rel_memory_operand();
        inst.refers_to = reads_constant.then_some(Reference::Constant);
        (inst.site.iter_mut()).for_each(|site| site.wasm_offset = template.wasm_offset);
        (inst.x86, inst.changed) = (new, true);
        Some(op != wide::LOW || new.op0_register() != new.op1_register())
    }

    fn refer_to(&mut self, constant: Constant, x86: &mut Instruction, operand: u32) {
        let bytes = &mut self.code.bytes;
        let offset = *self.constants.entry(constant).or_insert_with(|| {
            bytes.resize(bytes.len().next_multiple_of(BYTES), 0);
            bytes.extend(constant.into_iter().flat_map(u128::to_le_bytes));
            bytes.len() - BYTES
        });
        x86.set_op_register(operand, Register::None);
        x86.set_op_kind(operand, OpKind::Memory);
        x86.set_segment_prefix(Register::None);
        x86.set_memory_base(Register::RIP);
        x86.set_memory_index(Register::None);
        x86.set_memory_displacement64(offset as u64);
        x86.set_memory_displ_size(8);
    }

    fn widen_move(&mut self, inst: &mut Inst) {
        let x86 = &mut inst.x86;
        x86.set_code(match slot(x86, 0) {
            Some(_) => wide::STORE,
            None => wide::MOVE,
        });
        for operand in 0..2 {
            if let Some(old) = slot(x86, operand) {
                let next = self.slots.len();
                let place = BYTES * *self.slots.entry(old).or_insert(next);
                super::mir::set_slot(x86, operand, u64::from(self.old_frame) + place as u64);
            } else if let Some(register) = number(x86.op_register(operand)) {
                x86.set_op_register(operand, vector(register, true));
            }
        }
        inst.changed = true;
    }
}

/// Lets `user` read what `load` does, if only its last input is the loaded register.
fn fold(load: &Inst, user: &mut Inst) -> bool {
    let (from, to) = (&load.x86, &mut user.x86);
    let names = |operand: &u32| number(to.op_register(*operand)) == number(from.op0_register());
    let overwrites =
        u32::from(to.op_code().op_kind(0) == OpCodeOperandKind::ymm_reg && !reads_result(to));
    let [operand] = Vec::from_iter((overwrites..to.op_count()).filter(names))[..] else {
        return false;
    };
    let fits = match to.op_code().op_kind(operand) {
        OpCodeOperandKind::ymm_or_mem => from.code() == wide::MOVE,
        _ => to.code() == wide::JOIN.code && operand == 2 && from.code() == wide::NARROW_MOVE,
    };
    if fits {
        to.set_op_register(operand, Register::None);
        to.set_op_kind(operand, OpKind::Memory);
        to.set_segment_prefix(from.segment_prefix());
        to.set_memory_base(from.memory_base());
        to.set_memory_index(from.memory_index());
        to.set_memory_index_scale(from.memory_index_scale());
        to.set_memory_displacement64(from.memory_displacement64());
        to.set_memory_displ_size(from.memory_displ_size());
        (user.site, user.refers_to) = (load.site, load.refers_to);
    }
    fits
}

fn reads_result(x86: &Instruction) -> bool {
    x86.cpuid_features() == [CpuidFeature::FMA]
}

fn vector(number: u8, is_wide: bool) -> Register {
    let first = if is_wide {
        Register::YMM0
    } else {
        Register::XMM0
    };
    first + u32::from(number % 16)
}

fn is_ymm(kind: OpCodeOperandKind) -> bool {
    use OpCodeOperandKind::*;
    matches!(kind, ymm_reg | ymm_rm | ymm_vvvv | ymm_or_mem)
}

/// The multiply-add of the same lanes as `code` that takes its operands as `stand_in` does.
fn in_order_of(code: Code, stand_in: Mnemonic) -> Code {
    use Code::*;
    let [singles, doubles] = match stand_in {
        Mnemonic::Vfmadd132ps => [
            VEX_Vfmadd132ps_ymm_ymm_ymmm256,
            VEX_Vfmadd132pd_ymm_ymm_ymmm256,
        ],
        Mnemonic::Vfmadd213ps => [
            VEX_Vfmadd213ps_ymm_ymm_ymmm256,
            VEX_Vfmadd213pd_ymm_ymm_ymmm256,
        ],
        _ => [
            VEX_Vfmadd231ps_ymm_ymm_ymmm256,
            VEX_Vfmadd231pd_ymm_ymm_ymmm256,
        ],
    };
    match code.mnemonic() {
        Mnemonic::Vfmadd213ps => singles,
        _ => doubles,
    }
}
