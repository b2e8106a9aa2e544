//! Rules for one instruction, or for two that follow each other.

use iced_x86::{Code, ConditionCode, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

use super::liveness::Live;
use crate::compiler::x86::mir::*;

/// Adds `inst` to a block, merged with the instruction before it where the two can be one.
pub fn append(insts: &mut Vec<Inst>, mut inst: Inst, live: Live, machine: &mut Machine) {
    if inst.can_change()
        && let Some(shorter) = shorten(&inst.x86)
    {
        (inst.x86, inst.changed) = (shorter, true);
    }
    if inst.can_change()
        && let Some(x86) = plainer_address(&inst.x86)
    {
        (inst.x86, inst.changed) = (x86, true);
    }
    if let Some(x86) = add_in_place(&inst.x86, live) {
        inst.replace(x86, machine);
    }
    if let Some(x86) = zero_by_xor(&inst, live) {
        inst.replace(x86, machine);
    }
    if machine.has_bmi2
        && let [.., copy, shift] = &insts[..]
        && let Some(x86) = rotate_field(copy, shift, &inst)
    {
        insts.truncate(insts.len() - 2);
        insts.push(machine.inst(x86));
    }
    if let Some(first) = insts.last_mut()
        && first.can_change()
        && inst.can_change()
    {
        if let Some(x86) = write_in_place(first, &inst, live) {
            return first.replace(x86, machine);
        }
        if let Some(x86) = compare_in_memory(first, &inst, live) {
            return first.replace(x86, machine);
        }
        if let Some(x86) = read_from_slot(first, &inst, live)
            .or_else(|| three_operands(first, &inst, live))
            .or_else(|| store_constant(first, &inst, live))
        {
            insts.pop();
            inst.replace(x86, machine);
        }
    }
    insts.push(inst);
}

/// `op t, ..; mov d, t` is `op d, ..`, if `t` is not needed.
fn write_in_place(first: &Inst, second: &Inst, live: Live) -> Option<Instruction> {
    let Move::Copy { to, from } = second.effects.moves else {
        return None;
    };
    let mut x86 = first.x86;
    let writes_only_that =
        first.effects.plain_output && first.effects.changes & !FLAGS == 1 << from;
    // `xor t, t` only writes, but must name one register twice.
    let zeroes = (1..x86.op_count()).any(|operand| {
        x86.op_kind(operand) == OpKind::Register && first.effects.plain_inputs & 1 << operand == 0
    });
    (writes_only_that
        && !zeroes
        && !live.any_of(1 << from)
        && RESERVED & 1 << to == 0
        && is_free_operand(&x86, 0))
    .then(|| {
        x86.set_op0_register(renumber(x86.op0_register(), to));
        x86
    })
}

/// `mov t, [slot]; op .., t` is `op .., [slot]`, if `t` is not needed.
fn read_from_slot(first: &Inst, second: &Inst, live: Live) -> Option<Instruction> {
    use Mnemonic::*;
    let Move::Reload { to: loaded, .. } = first.effects.moves else {
        return None;
    };
    let mut x86 = second.x86;
    let mut naming = (0..x86.op_count()).filter(|it| number(x86.op_register(*it)) == Some(loaded));
    let (Some(operand), None, 0..16) = (naming.next(), naming.next(), loaded) else {
        return None;
    };
    let fits = matches!(
        x86.mnemonic(),
        Add | Sub | And | Or | Xor | Cmp | Test | Imul | Andn | Movzx | Movsx | Movsxd
    ) && x86.op_count() > 1
        && second.effects.plain_inputs & 1 << operand != 0
        && x86.op_kinds().all(|kind| kind != OpKind::Memory)
        && is_free_operand(&x86, operand)
        && may_be_memory(&x86, operand);
    (fits && !live.any_of(1 << loaded)).then(|| {
        set_slot(&mut x86, operand, first.x86.memory_displacement64());
        x86.set_memory_displ_size(1);
        x86
    })
}

/// `mov d, s; op d, ..` is one `lea` or `movzx`, if the flags are not needed.
fn three_operands(first: &Inst, second: &Inst, live: Live) -> Option<Instruction> {
    let (Move::Copy { to, from } | Move::Extend { to, from }) = first.effects.moves else {
        return None;
    };
    let x86 = &second.x86;
    let result = x86.op0_register();
    if x86.op_count() != 2 || !result.is_gpr32() || number(result) != Some(to) {
        return None;
    }
    let source = Some(renumber(Register::RAX, from))
        .filter(|_| !live.any_of(FLAGS) && RESERVED & 1 << from == 0)?;
    let lea = |address| Instruction::with2(Code::Lea_r32_m, result, address).ok();
    if let (Mnemonic::Add, Some(other)) = (x86.mnemonic(), number(x86.op1_register())) {
        let other = renumber(Register::RAX, if other == to { from } else { other });
        return lea(MemoryOperand::with_base_index(source, other))
            .filter(|_| other != Register::RSP);
    }
    let constant = x86.try_immediate(1).ok()? as i32;
    let add = |constant: i32| lea(MemoryOperand::with_base_displ(source, constant.into()));
    let extend = |code, like| Instruction::with2(code, result, renumber(like, from)).ok();
    match (x86.mnemonic(), constant) {
        (Mnemonic::Add, _) => add(constant),
        (Mnemonic::Sub, _) => add(constant.wrapping_neg()),
        (Mnemonic::Shl, 1) => lea(MemoryOperand::with_base_index(source, source)),
        (Mnemonic::And, 0xff) => extend(Code::Movzx_r32_rm8, Register::AL),
        (Mnemonic::And, 0xffff) => extend(Code::Movzx_r32_rm16, Register::AX),
        _ => None,
    }
}

/// An address of three parts takes a cycle longer than one of two, even if the third is a zero.
/// Only `r13` as a base needs that zero, and the allocator may have put in or taken out that one.
fn plainer_address(x86: &Instruction) -> Option<Instruction> {
    let (base, index) = (x86.memory_base(), x86.memory_index());
    let needs_zero = |register: Register| matches!(number(register), Some(RBP | 13));
    let swaps = needs_zero(base) && index.is_gpr() && x86.memory_index_scale() == 1;
    let has_zero = swaps || x86.memory_displ_size() > 0;
    (base.is_gpr() && x86.memory_displacement64() == 0 && has_zero).then(|| {
        let mut x86 = *x86;
        x86.set_memory_displ_size(0);
        if swaps {
            x86.set_memory_base(index);
            x86.set_memory_index(base);
        }
        x86
    })
}

/// `lea d, [d + s]` is `add d, s`, if the flags are not needed. More of the CPU's units can do that.
fn add_in_place(x86: &Instruction, live: Live) -> Option<Instruction> {
    if x86.code() != Code::Lea_r32_m || x86.memory_index_scale() != 1 || live.any_of(FLAGS) {
        return None;
    }
    let result = x86.op0_register();
    let terms = [x86.memory_base(), x86.memory_index()].map(Register::full_register32);
    let other = terms[1 - terms.iter().position(|term| *term == result)?];
    match (other, x86.memory_displacement32() as i32) {
        (Register::None, small @ -128..128) => {
            Instruction::with2(Code::Add_rm32_imm8, result, small).ok()
        }
        (_, 0) if other.is_gpr32() => Instruction::with2(Code::Add_r32_rm32, result, other).ok(),
        _ => None,
    }
}

/// `mov t, [..]; cmp s, t` is `cmp s, [..]`, if `t` is not needed. Against a constant the CPU
/// would no longer fuse the comparison with its branch.
fn compare_in_memory(first: &Inst, second: &Inst, live: Live) -> Option<Instruction> {
    use Code::*;
    let (mut x86, loaded) = (first.x86, first.x86.op0_register());
    let compared = [second.x86.op0_register(), second.x86.op1_register()];
    let codes = match x86.code() {
        _ if second.x86.mnemonic() != Mnemonic::Cmp || x86.op1_kind() != OpKind::Memory => {
            return None;
        }
        Mov_r32_rm32 => [Cmp_rm32_r32, Cmp_r32_rm32],
        Mov_r64_rm64 => [Cmp_rm64_r64, Cmp_r64_rm64],
        _ => return None,
    };
    let side = compared.iter().position(|it| *it == loaded)?;
    let other = compared[1 - side];
    (other.is_gpr()
        && other != loaded
        && first.site.is_some()
        && !live.any_of(1 << number(loaded)?))
    .then(|| {
        let (memory, register) = (side as u32, 1 - side as u32);
        x86.set_code(codes[side]);
        x86.set_op_kind(memory, OpKind::Memory);
        x86.set_op_register(memory, Register::None);
        x86.set_op_kind(register, OpKind::Register);
        x86.set_op_register(register, other);
        x86
    })
}

/// `mov r, 0` is `xor r, r`, if the flags are not needed.
fn zero_by_xor(inst: &Inst, live: Live) -> Option<Instruction> {
    let (x86, register) = (&inst.x86, inst.x86.op0_register());
    (x86.code() == Code::Mov_r32_imm32 && x86.immediate32() == 0 && !live.any_of(FLAGS))
        .then(|| Instruction::with2(Code::Xor_r32_rm32, register, register).ok())?
}

/// In `mov d, s; shr d, n; and d, mask`, one `rorx` does for the first two if the mask drops the
/// bits that come round.
fn rotate_field(copy: &Inst, shift: &Inst, mask: &Inst) -> Option<Instruction> {
    let (Move::Copy { to, from } | Move::Extend { to, from }) = copy.effects.moves else {
        return None;
    };
    let result = renumber(Register::EAX, to);
    let constant = |inst: &Inst, mnemonic| {
        let applies = inst.x86.mnemonic() == mnemonic && inst.x86.op0_register() == result;
        Some(inst.x86.try_immediate(1).ok()? as u32).filter(|_| applies && to < 16)
    };
    let by = constant(shift, Mnemonic::Shr)?;
    let mask = constant(mask, Mnemonic::And)?;
    let source = renumber(Register::EAX, from);
    (mask.leading_zeros() >= by)
        .then(|| Instruction::with3(Code::VEX_Rorx_r32_rm32_imm8, result, source, by).ok())?
}

/// `mov t, constant; mov [..], t` stores the constant, if `t` is not needed.
fn store_constant(first: &Inst, second: &Inst, live: Live) -> Option<Instruction> {
    let (mut x86, register) = (second.x86, number(first.x86.op0_register())?);
    let bits = match first.x86.code() {
        Code::Mov_r32_imm32 => first.x86.immediate32(),
        Code::Xor_r32_rm32 if first.x86.op0_register() == first.x86.op1_register() => 0,
        _ => return None,
    };
    let (code, kind) = match x86.code() {
        Code::Mov_rm8_r8 => (Code::Mov_rm8_imm8, OpKind::Immediate8),
        Code::Mov_rm16_r16 => (Code::Mov_rm16_imm16, OpKind::Immediate16),
        Code::Mov_rm32_r32 => (Code::Mov_rm32_imm32, OpKind::Immediate32),
        Code::Mov_rm64_r64 if bits as i32 >= 0 => (Code::Mov_rm64_imm32, OpKind::Immediate32to64),
        _ => return None,
    };
    let named = [x86.op1_register(), x86.memory_base(), x86.memory_index()].map(number);
    let is_only_use = named.map(|it| it == Some(register)) == [true, false, false];
    let keeps_flags = first.effects.changes & FLAGS == 0 || !live.any_of(FLAGS);
    (x86.op0_kind() == OpKind::Memory
        && is_only_use
        && keeps_flags
        && is_free_operand(&x86, 1)
        && !live.any_of(1 << register))
    .then(|| {
        x86.set_code(code);
        x86.set_op1_register(Register::None);
        x86.set_op1_kind(kind);
        x86.set_immediate_u32(1, bits);
        x86
    })
}

/// The same instruction in fewer bytes.
fn shorten(x86: &Instruction) -> Option<Instruction> {
    use Code::*;
    let mut short = *x86;
    let code = match x86.code() {
        Add_rm32_imm32 | Add_EAX_imm32 => Add_rm32_imm8,
        Sub_rm32_imm32 | Sub_EAX_imm32 => Sub_rm32_imm8,
        And_rm32_imm32 | And_EAX_imm32 => And_rm32_imm8,
        Or_rm32_imm32 | Or_EAX_imm32 => Or_rm32_imm8,
        Xor_rm32_imm32 | Xor_EAX_imm32 => Xor_rm32_imm8,
        Cmp_rm32_imm32 | Cmp_EAX_imm32 => Cmp_rm32_imm8,
        Imul_r32_rm32_imm32 => Imul_r32_rm32_imm8,
        Movzx_r64_rm8 => Movzx_r32_rm8,
        Movzx_r64_rm16 => Movzx_r32_rm16,
        _ => return None,
    };
    short.set_code(code);
    if x86.mnemonic() == Mnemonic::Movzx {
        short.set_op0_register(x86.op0_register().full_register32());
        return Some(short);
    }
    let small = i8::try_from(x86.immediate32() as i32).ok()?;
    short.set_op_kind(x86.op_count() - 1, OpKind::Immediate8to32);
    short.set_immediate8to32(small.into());
    Some(short)
}

/// `op r, ..; test r, r; jz` needs no `test`. Only that branch may read the flags.
pub fn drop_final_test(block: &mut Block) {
    use Mnemonic::*;
    if let Exit::Branch(ConditionCode::e | ConditionCode::ne, _) = block.exit
        && let [.., Inst { x86: first, .. }, Inst { x86: test, .. }] = &block.insts[..]
        && matches!(first.mnemonic(), Add | Sub | And | Or | Xor)
        && first.op0_kind() == OpKind::Register
        && test.mnemonic() == Test
        && [test.op0_register(), test.op1_register()] == [first.op0_register(); 2]
    {
        block.insts.pop();
    }
}
