//! What an instruction can give.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, Inst, Opcode, Value, ValueDef, types};

use super::{DEEPEST, Range};
use crate::compiler::ir::analysis::accessed_bytes;
use crate::compiler::ir::fold::signed;
use crate::compiler::ir::matching::{all_ones, constant, definition};

/// The unsigned range of the first result of `inst`, given those of its operands.
pub fn of_result(func: &Function, inst: Inst, mut range_of: impl FnMut(Value) -> Range) -> Range {
    let (dfg, result) = (&func.dfg, func.dfg.first_result(inst));
    let (ones, arguments) = (all_ones(func, result), dfg.inst_args(inst));
    let (anything, bits) = (Range::up_to(ones), ones.count_ones());
    let mut operand = |position: usize| range_of(arguments[position]);
    let shift = || constant(func, arguments[1]).map(|amount| amount as u32 % bits);
    let wrapping = |low: i128, high: i128| match low >> bits == high >> bits {
        true => Range::new(low as u64 & ones, high as u64 & ones),
        false => anything,
    };
    let wide = i128::from;
    use Opcode::*;
    match dfg.insts[inst].opcode() {
        Uload8 | Uload16 | Uload32 => {
            accessed_bytes(func, inst).map_or(anything, |n| Range::up_to((1 << (8 * n)) - 1))
        }
        Icmp if dfg.value_type(arguments[0]) != types::I128 => {
            let (x, y) = (operand(0), operand(1));
            let never = match dfg.insts[inst].cond_code() {
                Some(IntCC::UnsignedGreaterThan) => x.max <= y.min,
                Some(IntCC::UnsignedGreaterThanOrEqual) => x.max < y.min,
                Some(IntCC::UnsignedLessThan) => x.min >= y.max,
                Some(IntCC::UnsignedLessThanOrEqual) => x.min > y.max,
                _ => false,
            };
            Range::up_to((!never).into())
        }
        Icmp | Fcmp | VanyTrue | VallTrue => Range::up_to(1),
        Clz | Ctz | Popcnt => Range::up_to(bits.into()),
        VhighBits => Range::up_to(((1 << dfg.value_type(arguments[0]).lane_count()) - 1) & ones),
        Uextend => operand(0),
        Sextend => Some(operand(0))
            .filter(|x| x.max <= all_ones(func, arguments[0]) >> 1)
            .unwrap_or(anything),
        Ireduce if dfg.value_type(arguments[0]) != types::I128 => {
            let x = operand(0);
            wrapping(wide(x.min), wide(x.max))
        }
        Iadd => {
            let (x, y) = (operand(0), operand(1));
            wrapping(wide(x.min) + wide(y.min), wide(x.max) + wide(y.max))
        }
        Isub => {
            let (x, y) = (operand(0), operand(1));
            wrapping(wide(x.min) - wide(y.max), wide(x.max) - wide(y.min))
        }
        Imul => {
            let (x, y) = (operand(0), operand(1));
            match x.max.checked_mul(y.max).filter(|max| *max <= ones) {
                Some(max) => Range::new(x.min * y.min, max),
                None => anything,
            }
        }
        Ishl => match (shift(), operand(0)) {
            (Some(by), x) if x.max <= ones >> by => Range::new(x.min << by, x.max << by),
            (Some(by), _) => Range::up_to(ones >> by << by),
            (None, _) => anything,
        },
        opcode @ (Ushr | Sshr) => match (shift(), operand(0)) {
            (_, x) if opcode == Sshr && x.max > ones >> 1 => anything,
            (Some(by), x) => Range::new(x.min >> by, x.max >> by),
            (None, x) => Range::up_to(x.max),
        },
        Band => Range::up_to(operand(0).max.min(operand(1).max)),
        opcode @ (Bor | Bxor) => {
            let (x, y) = (operand(0), operand(1));
            let filled = u64::MAX.unbounded_shr((x.max | y.max).leading_zeros());
            Range::new(
                if opcode == Bor { x.min.max(y.min) } else { 0 },
                filled.min(x.max.saturating_add(y.max)),
            )
        }
        Udiv => Range::up_to(operand(0).max / operand(1).min.max(1)),
        Urem => Range::up_to(operand(0).max.min(operand(1).max.saturating_sub(1))),
        Umin => {
            let (x, y) = (operand(0), operand(1));
            Range::new(x.min.min(y.min), x.max.min(y.max))
        }
        Umax | Smin | Smax => operand(0).union(operand(1)),
        Select => operand(1).union(operand(2)),
        _ => anything,
    }
}

/// The signed range of a 32-bit value. It rests on arithmetic alone, so it holds everywhere, and
/// may be asked for while the function is being changed.
pub fn signed_range(func: &Function, value: Value) -> Range<i64> {
    with_sign(func, value, DEEPEST)
}

fn with_sign(func: &Function, value: Value, depth: u32) -> Range<i64> {
    let anything = Range::of_type(types::I32);
    let found = definition(func, value).filter(|_| depth > 0);
    match found.map(|(inst, data)| (data.opcode(), func.dfg.inst_args(inst))) {
        Some((Opcode::Sload8, _)) => Range::of_type(types::I8),
        Some((Opcode::Sload16, _)) => Range::of_type(types::I16),
        Some((Opcode::Sextend, &[narrow])) => Range::of_type(func.dfg.value_type(narrow)),
        Some((Opcode::Sshr, &[_, by])) => {
            anything.shifted_right(constant(func, by).unwrap_or(0) as u32 % 32)
        }
        Some((Opcode::Iadd, &[x, y])) => {
            let [x, y] = [x, y].map(|operand| with_sign(func, operand, depth - 1));
            x.plus(y).wrapped(types::I32)
        }
        _ => {
            let Range { min, max } = without_sign(func, value, depth);
            let [min, max] = [min, max].map(|end| signed(types::I32, end));
            if min <= max {
                Range { min, max }
            } else {
                anything
            }
        }
    }
}

fn without_sign(func: &Function, value: Value, depth: u32) -> Range {
    match (constant(func, value), func.dfg.value_def(value)) {
        (Some(known), _) => Range::exactly(known),
        (_, ValueDef::Result(inst, 0)) if depth > 0 => {
            of_result(func, inst, |operand| without_sign(func, operand, depth - 1))
        }
        _ => Range::up_to(all_ones(func, value)),
    }
}
