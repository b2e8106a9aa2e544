//! Which registers of an instruction may be others, and how to change them.

use iced_x86::{Code, ConditionCode, Instruction, Mnemonic, OpKind, Register};
use smallvec::SmallVec;

use super::ssa::{ALLOCATABLE, Field, Mask};
use crate::compiler::x86::mir::convention::CALLEE_SAVED;
use crate::compiler::x86::mir::{self, *};

#[derive(Default)]
pub struct Fields {
    pub inputs: SmallVec<[(Field, u8); 4]>,
    pub output: Option<(Field, u8)>,
}

pub fn allocatable(register: Register) -> Option<u8> {
    number(register).filter(|number| *number < 16 && ALLOCATABLE & 1 << number != 0)
}

/// `None` if some register is fixed by the encoding.
pub fn free_fields(inst: &Inst) -> Option<Fields> {
    use Mnemonic::*;
    let (x86, effects) = (&inst.x86, &inst.effects);
    let has_implicit_operands = match x86.mnemonic() {
        Mul | Mulx | Div | Idiv | Cmpxchg | Cmpxchg8b | Cmpxchg16b => true,
        Imul => x86.op_count() == 1,
        // With 64 bits the length stays the same, and so does a relocation's place.
        _ => {
            matches!(inst.refers_to, Some(Reference::Relocation(_)))
                && !matches!(x86.code(), Code::Lea_r64_m | Code::Mov_r64_rm64)
        }
    };
    if has_implicit_operands || effects.is_transfer {
        return None;
    }
    let mut fields = Fields::default();
    let (mut read, mut written): (Mask, Mask) = (0, 0);
    for operand in 0..x86.op_count() {
        if x86.op_kind(operand) == OpKind::Memory {
            let base = allocatable(x86.memory_base()).map(|it| (Field::Base, it));
            let index = allocatable(x86.memory_index()).map(|it| (Field::Index, it));
            fields.inputs.extend(base.into_iter().chain(index));
        }
        let Some(register) = allocatable(x86.op_register(operand)) else {
            continue;
        };
        let named = (Field::Operand(operand as u8), register);
        let only_read = effects.plain_inputs & 1 << operand != 0;
        if !is_free_operand(x86, operand) || (!only_read && fields.output.replace(named).is_some())
        {
            return None;
        }
        written |= Mask::from(!only_read) << register;
        // Cranelift never relies on the bits above a condition's byte.
        if sets_condition(x86) {
            read |= 1 << register;
        } else if operand > 0 || !effects.plain_output {
            fields.inputs.push(named);
        }
    }
    read = (fields.inputs.iter()).fold(read, |mask, (_, register)| mask | 1 << register);
    let accounted = effects.reads as Mask & ALLOCATABLE & !read == 0
        && effects.changes as Mask & ALLOCATABLE == written;
    accounted.then_some(fields)
}

/// By register, the one that takes its place.
pub type Places = [u8; 16];
pub const SAME_PLACES: Places = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// For an instruction that keeps its registers. Cranelift may have chosen a callee-saved one for a
/// call's target or for a divisor, which would then have to be saved for that alone.
pub fn avoid_callee_saved(inst: &mut Inst) -> Places {
    let (mut places, effects) = (SAME_PLACES, inst.effects);
    let is_call = effects.results.is_some();
    // These read `rbx` whether or not they name it.
    let is_fixed = matches!(
        inst.x86.mnemonic(),
        Mnemonic::Cmpxchg8b | Mnemonic::Cmpxchg16b
    );
    if inst.refers_to.is_some() || is_fixed || effects.is_transfer && !is_call {
        return places;
    }
    if (effects.reads | effects.changes) & CALLEE_SAVED == 0 {
        return places;
    }
    let busy = effects.reads | if is_call { 0 } else { effects.changes };
    let order: &[u8] = if is_call { &[0] } else { &[11, 10, 9, 8] };
    let mut spare = order.iter().filter(|it| busy & 1 << **it == 0);
    let registers =
        (0..inst.x86.op_count()).map(|it| (Field::Operand(it as u8), inst.x86.op_register(it)));
    let address = [
        (Field::Base, inst.x86.memory_base()),
        (Field::Index, inst.x86.memory_index()),
    ];
    for (field, register) in SmallVec::<[_; 8]>::from_iter(registers.chain(address)) {
        let Some(old) = allocatable(register).filter(|it| CALLEE_SAVED & 1 << it != 0) else {
            continue;
        };
        let new = &mut places[usize::from(old)];
        if *new == old {
            *new = spare.next().copied().unwrap_or(old);
        }
        set_register(&mut inst.x86, field, *new);
        inst.changed = true;
    }
    let moved = |set: Registers| {
        members(set).fold(0, |all, it| {
            all | 1 << places.get(usize::from(it)).unwrap_or(&it)
        })
    };
    inst.effects.reads = moved(effects.reads);
    inst.effects.changes = moved(effects.changes);
    inst.effects.defines = moved(effects.defines);
    places
}

fn sets_condition(x86: &Instruction) -> bool {
    x86.condition_code() != ConditionCode::None && x86.op_count() == 1
}

/// The register and the bits, if the instruction only sets the one to the other. Cranelift's zero
/// may be the `xor` of an undefined register and a copy of it.
pub fn constant(x86: &Instruction, mut are_equal: impl FnMut(u8, u8) -> bool) -> Option<(u8, u64)> {
    use Code::*;
    let register = allocatable(x86.op0_register())?;
    let bits = match x86.code() {
        Mov_r32_imm32 | Mov_rm32_imm32 | Mov_r64_imm64 | Mov_rm64_imm32 => x86.immediate(1),
        Xor_r32_rm32 | Xor_rm32_r32 | Xor_r64_rm64 | Xor_rm64_r64
            if are_equal(register, allocatable(x86.op1_register())?) =>
        {
            0
        }
        _ => return None,
    };
    Some((register, bits))
}

/// The same instruction in an encoding that leaves the most open.
pub fn most_general(mut x86: Instruction) -> Instruction {
    use Code::*;
    let between_registers = x86.op_kinds().all(|kind| kind == OpKind::Register);
    x86.set_code(match x86.code() {
        Add_EAX_imm32 => Add_rm32_imm32,
        Sub_EAX_imm32 => Sub_rm32_imm32,
        And_EAX_imm32 => And_rm32_imm32,
        Or_EAX_imm32 => Or_rm32_imm32,
        Xor_EAX_imm32 => Xor_rm32_imm32,
        Cmp_EAX_imm32 => Cmp_rm32_imm32,
        Test_EAX_imm32 => Test_rm32_imm32,
        Add_RAX_imm32 => Add_rm64_imm32,
        Sub_RAX_imm32 => Sub_rm64_imm32,
        And_RAX_imm32 => And_rm64_imm32,
        Or_RAX_imm32 => Or_rm64_imm32,
        Xor_RAX_imm32 => Xor_rm64_imm32,
        Cmp_RAX_imm32 => Cmp_rm64_imm32,
        Test_RAX_imm32 => Test_rm64_imm32,
        Cmp_AL_imm8 => Cmp_rm8_imm8,
        Test_AL_imm8 => Test_rm8_imm8,
        Mov_rm32_r32 if between_registers => Mov_r32_rm32,
        code => code,
    });
    x86
}

/// Whether the first two operands may change places, a condition being negated.
pub fn commutes(x86: &Instruction) -> bool {
    use Mnemonic::*;
    x86.op_count() == 2
        && allocatable(x86.op0_register()).is_some()
        && allocatable(x86.op1_register()).is_some()
        && (matches!(x86.mnemonic(), Add | And | Or | Xor | Imul)
            || x86.condition_code() != ConditionCode::None)
        // A narrower result would keep the other operand's upper bits.
        && x86.op0_register().size() >= 4
}

/// The encoding in which this input is read from memory, if there is one.
fn code_for_memory(x86: &Instruction, operand: u32) -> Option<Code> {
    use Code::*;
    // In memory, `bt` would look beyond its operand.
    if x86.op_kinds().any(|kind| kind == OpKind::Memory) || x86.mnemonic() == Mnemonic::Bt {
        return None;
    }
    Some(match x86.code() {
        code if may_be_memory(x86, operand) => code,
        Cmp_r32_rm32 => Cmp_rm32_r32,
        Cmp_rm32_r32 => Cmp_r32_rm32,
        Cmp_r64_rm64 => Cmp_rm64_r64,
        Cmp_rm64_r64 => Cmp_r64_rm64,
        _ => return None,
    })
}

pub fn may_read_slot(x86: &Instruction, field: Field) -> bool {
    matches!(field, Field::Operand(operand) if code_for_memory(x86, operand.into()).is_some())
}

pub fn set_slot(x86: &mut Instruction, field: Field, offset: u32) {
    let Field::Operand(operand) = field else {
        unreachable!("an address is made of registers")
    };
    let operand = u32::from(operand);
    x86.set_code(code_for_memory(x86, operand).expect("`may_read_slot` was asked"));
    mir::set_slot(x86, operand, offset.into());
}

pub fn set_register(x86: &mut Instruction, field: Field, register: u8) {
    match field {
        Field::Operand(operand) => {
            let like = x86.op_register(operand.into());
            x86.set_op_register(operand.into(), renumber(like, register));
        }
        Field::Base => x86.set_memory_base(renumber(x86.memory_base(), register)),
        Field::Index => x86.set_memory_index(renumber(x86.memory_index(), register)),
        Field::Pinned(_) => {}
    }
}
