//! Rewrites of one integer instruction or branch. The guest's compiler has done the algebra, so
//! these deal with what inlining and WebAssembly's own encoding leave.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{
    BlockCall, Function, Inst, InstBuilder, InstructionData, Opcode, Type, Value, types,
};

use super::bits::{PossibleBits, reversed};
use super::division::divide;
use crate::compiler::ir::build::{Build, before};
use crate::compiler::ir::fold::fold;
use crate::compiler::ir::matching::{
    all_ones, comparison, constant, definition, either_order, extended_flag, operands,
    plus_constant, with_constant,
};

pub enum Rewrite {
    Changed,
    Replace(Value),
    Remove,
}

pub fn rewrite(func: &mut Function, bits: &PossibleBits, inst: Inst) -> Option<Rewrite> {
    use InstructionData::*;
    match func.dfg.insts[inst] {
        Brif { arg, blocks, .. } => match constant(func, arg) {
            Some(known) => jump(func, inst, blocks[usize::from(known == 0)]),
            None => test_directly(func, inst, arg, |data| match data {
                Brif { blocks, .. } => blocks.reverse(),
                _ => unreachable!("it is a branch"),
            }),
        },
        BranchTable { arg, table, .. } => {
            let (table, index) = (&func.dfg.jump_tables[table], constant(func, arg)?);
            let entry = table.as_slice().get(index as usize).copied();
            jump(func, inst, entry.unwrap_or(table.default_block()))
        }
        CondTrap { opcode, arg, .. } => {
            let passes = (constant(func, arg)? == 0) == (opcode == Opcode::Trapnz);
            passes.then_some(Rewrite::Remove)
        }
        Ternary {
            opcode: Opcode::Select,
            args: [condition, first, second],
        } => match constant(func, condition) {
            Some(known) => Some(Rewrite::Replace(if known == 0 { second } else { first })),
            None if first == second => Some(Rewrite::Replace(first)),
            None => test_directly(func, inst, condition, |data| match data {
                Ternary { args, .. } => args.swap(1, 2),
                _ => unreachable!("it is a selection"),
            }),
        },
        Unary { .. } | Binary { .. } | IntCompare { .. } => arithmetic(func, bits, inst),
        _ => None,
    }
}

fn jump(func: &mut Function, inst: Inst, destination: BlockCall) -> Option<Rewrite> {
    let opcode = Opcode::Jump;
    func.dfg.insts[inst] = InstructionData::Jump {
        opcode,
        destination,
    };
    Some(Rewrite::Changed)
}

/// Looks through what turns a condition into a number and back. It is the first operand.
fn test_directly(
    func: &mut Function,
    inst: Inst,
    condition: Value,
    negate: fn(&mut InstructionData),
) -> Option<Rewrite> {
    let inner = match definition(func, condition)?.1 {
        InstructionData::Unary {
            opcode: Opcode::Uextend,
            arg,
        } => arg,
        InstructionData::IntCompare {
            cond: cond @ (IntCC::Equal | IntCC::NotEqual),
            args: [inner, zero],
            ..
        } if constant(func, zero) == Some(0) => {
            if cond == IntCC::Equal {
                negate(&mut func.dfg.insts[inst]);
            }
            inner
        }
        _ => return None,
    };
    func.dfg.inst_args_mut(inst)[0] = inner;
    Some(Rewrite::Changed)
}

fn arithmetic(func: &mut Function, bits: &PossibleBits, inst: Inst) -> Option<Rewrite> {
    use Opcode::*;
    let &[result] = func.dfg.inst_results(inst) else {
        return None;
    };
    let ty = Some(func.dfg.value_type(result)).filter(|ty| ty.is_int() && ty.bits() <= 64)?;
    if let Some(known) = fold(func, inst, |value| constant(func, value)) {
        return Some(Rewrite::Replace(before(func, inst).constant(ty, known)));
    }
    let is_constant = |value| constant(func, value).is_some();
    let replacement = match func.dfg.insts[inst] {
        InstructionData::Binary {
            opcode: Iadd | Imul | Band | Bor | Bxor,
            args: [left, _],
        } if is_constant(left) => {
            func.dfg.inst_args_mut(inst).reverse();
            return Some(Rewrite::Changed);
        }
        InstructionData::IntCompare {
            cond,
            args: [left, right],
            ..
        } if is_constant(left) => before(func, inst).ins().icmp(cond.swap_args(), right, left),
        InstructionData::IntCompare {
            cond: cond @ (IntCC::Equal | IntCC::NotEqual),
            args: [left, right],
            ..
        } if constant(func, right) == Some(0) => match cond {
            IntCC::Equal => negated(func, inst, left)?,
            _ => extended_flag(func, left)?,
        },
        InstructionData::IntCompare {
            cond: cond @ (IntCC::Equal | IntCC::NotEqual),
            args,
            ..
        } => compare_flags(func, inst, cond, args)?,
        InstructionData::Binary {
            opcode,
            args: [left, right],
        } => match constant(func, right) {
            Some(known) => by_constant(func, bits, inst, left, known)?,
            None if opcode == Bor => swap_bytes(func, bits, inst)?,
            None if opcode == Bxor => {
                let differ = compare_flags(func, inst, IntCC::NotEqual, [left, right])?;
                before(func, inst).ins().uextend(ty, differ)
            }
            None if opcode == Isub && constant(func, left) == Some(0) => {
                before(func, inst).ins().ineg(right)
            }
            None if matches!(opcode, Ishl | Ushr | Sshr | Rotl | Rotr) => {
                let (amount, mask) = with_constant(func, right, Band)?;
                func.dfg.inst_args_mut(inst)[1] =
                    (!mask % u64::from(ty.bits()) == 0).then_some(amount)?;
                return Some(Rewrite::Changed);
            }
            None => return None,
        },
        InstructionData::Unary {
            opcode: Ireduce,
            arg,
        } => {
            let [inner] = operands(func, arg, Uextend).or_else(|| operands(func, arg, Sextend))?;
            (func.dfg.value_type(inner) == ty).then_some(inner)?
        }
        _ => return None,
    };
    Some(Rewrite::Replace(replacement))
}

/// Compares the outcomes of two comparisons as they are, not as the numbers made of them.
fn compare_flags(
    func: &mut Function,
    inst: Inst,
    cond: IntCC,
    numbers: [Value; 2],
) -> Option<Value> {
    let [x, y] = numbers.map(|number| extended_flag(func, number));
    let (x, y) = (x?, y?);
    Some(before(func, inst).ins().icmp(cond, x, y))
}

fn swap_bytes(func: &mut Function, bits: &PossibleBits, inst: Inst) -> Option<Value> {
    let result = func.dfg.first_result(inst);
    let (source, count) = reversed(func, bits, result)?;
    let (ty, narrow) = (
        func.dfg.value_type(result),
        Type::int_with_byte_size(count)?,
    );
    let at = &mut before(func, inst);
    if narrow == ty {
        return Some(at.ins().bswap(source));
    }
    let low = at.ins().ireduce(narrow, source);
    let swapped = at.ins().bswap(low);
    Some(at.ins().uextend(ty, swapped))
}

/// The opposite of the integer comparison that `value` extends.
fn negated(func: &mut Function, inst: Inst, value: Value) -> Option<Value> {
    let (cond, [x, y]) = comparison(func, extended_flag(func, value)?)?;
    Some(before(func, inst).ins().icmp(cond.complement(), x, y))
}

/// Of two fields that `packed` joins, the one that `mask` leaves anything of.
fn only_field(func: &Function, bits: &PossibleBits, packed: Value, mask: u64) -> Option<Value> {
    let is_dropped = |field: Value| bits.of(func, field) & mask == 0;
    either_order(func, packed, Opcode::Bor)
        .find_map(|[kept, other]| is_dropped(other).then_some(kept))
}

fn by_constant(
    func: &mut Function,
    bits: &PossibleBits,
    inst: Inst,
    x: Value,
    known: u64,
) -> Option<Value> {
    use Opcode::*;
    let (opcode, ty) = (func.dfg.insts[inst].opcode(), func.dfg.value_type(x));
    let width = u64::from(ty.bits());
    Some(match opcode {
        Iadd | Isub | Bor | Bxor if known == 0 => x,
        Iadd if let Some((inner, first)) = plus_constant(func, x) => {
            let sum = first.wrapping_add(known) & all_ones(func, x);
            before(func, inst).add(inner, sum as i64)
        }
        Ishl | Ushr | Sshr | Rotl | Rotr if known.is_multiple_of(width) => x,
        Band if bits.of(func, x) & !known == 0 => x,
        Band if let Some(wanted) = only_field(func, bits, x, known) => {
            let at = &mut before(func, inst);
            let mask = at.constant(ty, known);
            at.ins().band(wanted, mask)
        }
        Band if known == 0xffff => swap_bytes(func, bits, inst)?,
        Band | Imul if known == 0 => before(func, inst).constant(ty, 0),
        Imul if known.is_power_of_two() => before(func, inst)
            .ins()
            .ishl_imm_u(x, i64::from(known.ilog2())),
        Bxor if known == all_ones(func, x) => before(func, inst).ins().bnot(x),
        Bxor if known == 1 => {
            let flag = negated(func, inst, x)?;
            before(func, inst).ins().uextend(ty, flag)
        }
        Sshr => {
            let (low, _) = with_constant(func, x, Ishl).filter(|(_, up)| *up == known)?;
            let narrow = [types::I8, types::I16, types::I32]
                .into_iter()
                .find(|narrow| u64::from(narrow.bits()) == width - known % width)?;
            let at = &mut before(func, inst);
            let low = at.ins().ireduce(narrow, low);
            at.ins().sextend(ty, low)
        }
        Udiv | Urem | Sdiv | Srem => divide(&mut before(func, inst), opcode, x, known)?,
        _ => return None,
    })
}
