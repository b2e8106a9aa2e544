//! Asks what an instruction does and how a value is made.
//!
//! WebAssembly has one untyped vector, so vector code is full of bitcasts. [`definition`] and
//! [`uncast`] see those. The patterns look past them, and give each operand as its [`source`]:
//!
//! ```text
//! with_constant(func, value, Iadd)            x + 8, for a scalar of any width
//! with_constant(func, value, (Iadd, I32X4))   x + splat(8), added in four lanes
//! ```

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    Block, Function, Inst, InstructionData, Opcode, Type, Value, ValueDef,
};

use super::Symbol;
use super::analysis::block_of;
use super::fold::ones;

/// An opcode, which alone matches only scalars, or an opcode and the type of its result.
#[derive(Clone, Copy)]
pub struct Operation(Opcode, Option<Type>);

impl From<Opcode> for Operation {
    fn from(opcode: Opcode) -> Self {
        Self(opcode, None)
    }
}

impl From<(Opcode, Type)> for Operation {
    fn from((opcode, ty): (Opcode, Type)) -> Self {
        Self(opcode, Some(ty))
    }
}

/// Whether the instruction only computes, so that it may run earlier, later or not at all.
pub fn is_pure(func: &Function, inst: Inst) -> bool {
    let opcode = func.dfg.insts[inst].opcode();
    !(opcode.is_call()
        || opcode.is_terminator()
        || opcode.can_load()
        || opcode.can_store()
        || opcode.can_trap()
        || opcode.other_side_effects())
}

/// Whether it may trap and does nothing else, as a check or a division.
pub fn only_traps(func: &Function, inst: Inst) -> bool {
    let opcode = func.dfg.insts[inst].opcode();
    opcode.can_trap() && !opcode.can_load() && !opcode.can_store() && !opcode.is_call()
}

/// What a direct call calls, whether or not it catches exceptions.
pub fn direct_callee(func: &Function, inst: Inst) -> Option<Symbol> {
    match func.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } | InstructionData::TryCall { func_ref, .. } => {
            Some(Symbol::callee(func, func_ref))
        }
        _ => None,
    }
}

/// The very instruction that gives `value`, unless it is a block's parameter.
pub fn definition(func: &Function, value: Value) -> Option<(Inst, InstructionData)> {
    let inst = func.dfg.value_def(value).inst()?;
    Some((inst, func.dfg.insts[inst]))
}

/// The opcode of its [`definition`].
pub fn opcode_of(func: &Function, value: Value) -> Option<Opcode> {
    Some(definition(func, value)?.1.opcode())
}

/// The block that defines a value.
pub fn home(func: &Function, value: Value) -> Block {
    match func.dfg.value_def(value) {
        ValueDef::Param(block, _) => block,
        result => block_of(func, result.unwrap_inst()),
    }
}

/// The operand of the bitcast that gives `value`.
pub fn uncast(func: &Function, value: Value) -> Option<Value> {
    let (inst, data) = definition(func, value)?;
    (data.opcode() == Opcode::Bitcast).then(|| func.dfg.inst_args(inst)[0])
}

/// The value without aliases and bitcasts between vectors.
pub fn source(func: &Function, mut value: Value) -> Value {
    let is_vector = |value: &Value| func.dfg.value_type(*value).is_vector();
    while is_vector(&value)
        && let Some(inner) = uncast(func, value).filter(is_vector)
    {
        value = inner;
    }
    func.dfg.resolve_aliases(value)
}

/// An integer constant's bits, zero-extended.
pub fn constant(func: &Function, value: Value) -> Option<u64> {
    match definition(func, value)?.1 {
        InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64 & all_ones(func, value)),
        _ => None,
    }
}

/// The bytes of a constant vector.
pub fn constant_bytes(func: &Function, value: Value) -> Option<[u8; 16]> {
    match definition(func, source(func, value))?.1 {
        InstructionData::UnaryConst {
            constant_handle, ..
        } => {
            let bytes = func.dfg.constants.get(constant_handle);
            bytes.as_slice().try_into().ok()
        }
        InstructionData::Unary {
            opcode: Opcode::Splat,
            arg,
        } => {
            let lane = func.dfg.value_type(arg);
            let wide = operands(func, arg, Opcode::Ireduce).map_or(arg, |[wide]| wide);
            let bytes = uniform(func, wide, lane)?.to_le_bytes();
            Some(std::array::from_fn(|at| bytes[at % lane.bytes() as usize]))
        }
        _ => None,
    }
}

/// The bits that every lane of a constant has when it is read as `ty`. A scalar, integer or float,
/// is one lane.
pub fn uniform(func: &Function, value: Value, ty: Type) -> Option<u64> {
    if ty.is_vector() {
        let bytes = constant_bytes(func, value)?;
        let mut lanes = bytes.chunks(ty.lane_type().bytes() as usize);
        let first = lanes.next()?;
        let number = u128::from_le_bytes(bytes) as u64 & ones(ty.lane_type());
        return lanes.all(|lane| lane == first).then_some(number);
    }
    match definition(func, value)?.1 {
        InstructionData::UnaryImm { .. } => constant(func, value),
        InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
        InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits()),
        _ => None,
    }
}

/// The operands of the `operation` that gives `value`, if it has `N` of them.
pub fn operands<const N: usize>(
    func: &Function,
    value: Value,
    operation: impl Into<Operation>,
) -> Option<[Value; N]> {
    let Operation(opcode, wanted) = operation.into();
    // Most questions are about scalars, and are answered by the opcode alone.
    let value = wanted.map_or(value, |_| source(func, value));
    let (inst, _) = definition(func, value).filter(|(_, data)| data.opcode() == opcode)?;
    let ty = func.dfg.value_type(value);
    let operands: [Value; N] = func.dfg.inst_args(inst).try_into().ok()?;
    let fits = wanted.map_or(!ty.is_vector(), |wanted| wanted == ty);
    fits.then(|| operands.map(|operand| source(func, operand)))
}

/// The operands of a commutative `operation`, in both orders.
pub fn either_order(
    func: &Function,
    value: Value,
    operation: impl Into<Operation>,
) -> impl Iterator<Item = [Value; 2]> {
    let found = operands(func, value, operation).into_iter();
    found.flat_map(|[x, y]| [[x, y], [y, x]])
}

/// The other operand and the [`uniform`] one, which comes second unless `operation` commutes.
pub fn with_constant(
    func: &Function,
    value: Value,
    operation: impl Into<Operation>,
) -> Option<(Value, u64)> {
    use Opcode::*;
    let operation @ Operation(opcode, ty) = operation.into();
    let [x, y] = operands(func, value, operation)?;
    let known = |operand| {
        uniform(
            func,
            operand,
            ty.unwrap_or_else(|| func.dfg.value_type(operand)),
        )
    };
    match known(y) {
        Some(known) => Some((x, known)),
        None if matches!(opcode, Iadd | Imul | Fmul | Band | Bor | Bxor) => Some((y, known(x)?)),
        None => None,
    }
}

/// The operand and the effective amount of a shift by a constant.
pub fn shifted(func: &Function, value: Value, shift: impl Into<Operation>) -> Option<(Value, u32)> {
    let [operand, amount] = operands(func, value, shift)?;
    let bits = func.dfg.value_type(source(func, value)).lane_bits();
    Some((operand, constant(func, amount)? as u32 % bits))
}

/// The other operand, and what one addition or subtraction of a constant adds to it modulo 2⁶⁴.
pub fn plus_constant(func: &Function, value: Value) -> Option<(Value, u64)> {
    let taken = || with_constant(func, value, Opcode::Isub);
    with_constant(func, value, Opcode::Iadd)
        .or_else(|| taken().map(|(x, by)| (x, by.wrapping_neg())))
}

/// `value` as another value plus a constant, with the wrapping sum of its own type.
pub fn split_constant(func: &Function, mut value: Value) -> (Value, u64) {
    /// Keeps a long chain of additions from costing quadratic time.
    const MOST_STEPS: usize = 8;
    let mask = all_ones(func, value);
    let mut sum = 0u64;
    for _ in 0..MOST_STEPS {
        let Some((rest, added)) = plus_constant(func, value) else {
            break;
        };
        (value, sum) = (rest, sum.wrapping_add(added));
    }
    (value, sum & mask)
}

/// The integer comparison that `flag` is or extends.
pub fn comparison(func: &Function, flag: Value) -> Option<(IntCC, [Value; 2])> {
    let flag = operands(func, flag, Opcode::Uextend).map_or(flag, |[flag]| flag);
    match definition(func, flag)?.1 {
        InstructionData::IntCompare { cond, args, .. } => Some((cond, args)),
        _ => None,
    }
}

/// The comparison of integers or floats whose outcome `value` holds as the number 0 or 1.
pub fn extended_flag(func: &Function, value: Value) -> Option<Value> {
    let [flag] = operands(func, value, Opcode::Uextend)?;
    matches!(opcode_of(func, flag)?, Opcode::Icmp | Opcode::Fcmp).then_some(flag)
}

/// The vector of type `ty` and the lane that `value` was extracted from.
pub fn extracted(func: &Function, value: Value, ty: Type) -> Option<(Value, u8)> {
    match definition(func, value)?.1 {
        InstructionData::BinaryImm8 {
            opcode: Opcode::Extractlane,
            arg,
            imm,
        } if func.dfg.value_type(arg) == ty => Some((source(func, arg), imm)),
        _ => None,
    }
}

/// The two vectors and the byte indices of a shuffle.
pub fn shuffled(func: &Function, value: Value) -> Option<([Value; 2], [u8; 16])> {
    let InstructionData::Shuffle { args, imm, .. } = definition(func, source(func, value))?.1
    else {
        return None;
    };
    let indices = func.dfg.immediates[imm].as_slice().try_into().ok()?;
    Some((args.map(|arg| source(func, arg)), indices))
}

/// The largest unsigned number of an integer value's type.
pub fn all_ones(func: &Function, value: Value) -> u64 {
    ones(func.dfg.value_type(value))
}

/// Some bits of one byte of an integer, as a number from 0 to 255.
#[derive(Clone, Copy)]
pub struct ByteField {
    /// Of 32 or 64 bits.
    pub word: Value,
    pub byte: u8,
    pub mask: u8,
}

pub fn byte_field(func: &Function, value: Value) -> Option<ByteField> {
    let bits = |value| func.dfg.value_type(value).bits();
    let narrowed = |value| operands(func, value, Opcode::Ireduce).map_or(value, |[wide]| wide);
    let byte = operands(func, value, Opcode::Uextend).map_or(value, |[narrow]| narrow);
    let (low, mask) = match with_constant(func, byte, Opcode::Band) {
        Some((low, mask)) => (low, u8::try_from(mask).ok()?),
        None if bits(byte) == 8 => (byte, 0xff),
        None => {
            let (_, amount) = shifted(func, byte, Opcode::Ushr)?;
            (amount + 8 == bits(byte)).then_some((byte, 0xff))?
        }
    };
    let low = narrowed(low);
    let whole_bytes = shifted(func, low, Opcode::Ushr).filter(|it| it.1.is_multiple_of(8));
    let (word, amount) = whole_bytes.unwrap_or((low, 0));
    let byte = (amount / 8) as u8;
    (bits(word) >= 32).then_some(ByteField { word, byte, mask })
}
