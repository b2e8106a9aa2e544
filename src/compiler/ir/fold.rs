//! Integer arithmetic at compile time. A number is held zero-extended from its type.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Type, Value};

/// The largest unsigned number of a type, as far as 64 bits hold it.
pub fn ones(ty: Type) -> u64 {
    u64::MAX >> 64u32.saturating_sub(ty.bits())
}

/// The low bits of `number` that `ty` holds, read with their sign.
pub fn signed(ty: Type, number: u64) -> i64 {
    let unused = 64u32.saturating_sub(ty.bits());
    (number << unused) as i64 >> unused
}

/// Whether `x condition y` holds.
pub fn compare(condition: IntCC, ty: Type, x: u64, y: u64) -> bool {
    use IntCC::*;
    let order = match condition.unsigned() == condition {
        true => x.cmp(&y),
        false => signed(ty, x).cmp(&signed(ty, y)),
    };
    match condition {
        Equal => order.is_eq(),
        NotEqual => order.is_ne(),
        SignedLessThan | UnsignedLessThan => order.is_lt(),
        SignedLessThanOrEqual | UnsignedLessThanOrEqual => order.is_le(),
        SignedGreaterThan | UnsignedGreaterThan => order.is_gt(),
        SignedGreaterThanOrEqual | UnsignedGreaterThanOrEqual => order.is_ge(),
    }
}

/// The result of `inst`, if its operands are `known`. The bits above its own width mean nothing.
pub fn fold(func: &Function, inst: Inst, known: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    use Opcode::*;
    let type_of = |value| func.dfg.value_type(value);
    Some(match func.dfg.insts[inst] {
        InstructionData::Unary { opcode, arg } => match (opcode, known(arg)?) {
            (Uextend | Ireduce, x) => x,
            (Sextend, x) => signed(type_of(arg), x) as u64,
            (Bnot, x) => !x,
            _ => return None,
        },
        InstructionData::Binary { opcode, args } => {
            let (y, x, ty) = (known(args[1])?, known(args[0])?, type_of(args[0]));
            let amount = y % u64::from(ty.bits());
            match opcode {
                Iadd => x.wrapping_add(y),
                Isub => x.wrapping_sub(y),
                Imul => x.wrapping_mul(y),
                Band => x & y,
                Bor => x | y,
                Bxor => x ^ y,
                Ishl => x << amount,
                Ushr => x >> amount,
                Sshr => (signed(ty, x) >> amount) as u64,
                _ => return None,
            }
        }
        InstructionData::IntCompare { cond, args, .. } => {
            let (y, x) = (known(args[1])?, known(args[0])?);
            compare(cond, type_of(args[0]), x, y).into()
        }
        _ => return None,
    })
}
