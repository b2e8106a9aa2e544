//! Integer instructions whose operands are all constants.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode};

use crate::compiler::ir::analysis::constant;

/// `bits` as a signed number of this width.
pub fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The result, whose bits above its own width mean nothing.
pub fn fold(func: &Function, inst: Inst) -> Option<u64> {
    use Opcode::*;
    let known = |value| constant(func, value);
    let width = |value| func.dfg.value_type(value).bits();
    Some(match func.dfg.insts[inst] {
        InstructionData::Unary { opcode, arg } => match (opcode, known(arg)?) {
            (Uextend | Ireduce, x) => x,
            (Sextend, x) => signed(x, width(arg)) as u64,
            (Bnot, x) => !x,
            _ => return None,
        },
        InstructionData::Binary { opcode, args } => {
            let (y, x, width) = (known(args[1])?, known(args[0])?, width(args[0]));
            let amount = y % u64::from(width);
            match opcode {
                Iadd => x.wrapping_add(y),
                Isub => x.wrapping_sub(y),
                Imul => x.wrapping_mul(y),
                Band => x & y,
                Bor => x | y,
                Bxor => x ^ y,
                Ishl => x << amount,
                Ushr => x >> amount,
                Sshr => (signed(x, width) >> amount) as u64,
                _ => return None,
            }
        }
        InstructionData::IntCompare { cond, args, .. } => {
            use IntCC::*;
            let (y, x, width) = (known(args[1])?, known(args[0])?, width(args[0]));
            let order = match cond.unsigned() == cond {
                true => x.cmp(&y),
                false => signed(x, width).cmp(&signed(y, width)),
            };
            u64::from(match cond {
                Equal => order.is_eq(),
                NotEqual => order.is_ne(),
                SignedLessThan | UnsignedLessThan => order.is_lt(),
                SignedLessThanOrEqual | UnsignedLessThanOrEqual => order.is_le(),
                SignedGreaterThan | UnsignedGreaterThan => order.is_gt(),
                SignedGreaterThanOrEqual | UnsignedGreaterThanOrEqual => order.is_ge(),
            })
        }
        _ => return None,
    })
}
