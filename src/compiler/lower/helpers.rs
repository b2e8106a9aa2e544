//! The routines that Cranelift calls where baseline x86-64 lacks an instruction. Each library
//! carries its own, so it depends on no other.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    AbiParam, Function, InstBuilder, LibCall, Signature, StackSlotData, StackSlotKind, Type, Value,
    types::*,
};
use cranelift_codegen::isa::TargetIsa;

use crate::compiler::ir::{POINTER, Symbol};
use crate::compiler::translate::glue;

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Up,
    Down,
    TowardZero,
    ToNearest,
}

/// The helper at `position` in [`LibCall::all_libcalls`].
pub fn define(isa: &dyn TargetIsa, position: u32) -> Function {
    use Rounding::*;
    let (ty, rounding) = match LibCall::all_libcalls()[position as usize] {
        LibCall::CeilF32 => (F32, Some(Up)),
        LibCall::CeilF64 => (F64, Some(Up)),
        LibCall::FloorF32 => (F32, Some(Down)),
        LibCall::FloorF64 => (F64, Some(Down)),
        LibCall::TruncF32 => (F32, Some(TowardZero)),
        LibCall::TruncF64 => (F64, Some(TowardZero)),
        LibCall::NearestF32 => (F32, Some(ToNearest)),
        LibCall::NearestF64 => (F64, Some(ToNearest)),
        LibCall::X86Pshufb => (I8X16, None),
        other => unreachable!("nothing that we emit needs {other}"),
    };
    let params = vec![AbiParam::new(ty); if rounding.is_some() { 1 } else { 2 }];
    let signature = Signature {
        params,
        returns: vec![AbiParam::new(ty)],
        call_conv: isa.default_call_conv(),
    };
    let mut func = Symbol::Helper(position).define(signature);
    let (mut cursor, params) = glue::start(&mut func);
    let result = match rounding {
        Some(rounding) => round(&mut cursor, ty, params[0], rounding),
        None => shuffle_bytes(&mut cursor, params[0], params[1]),
    };
    cursor.ins().return_(&[result]);
    func
}

fn round(cursor: &mut FuncCursor<'_>, ty: Type, x: Value, rounding: Rounding) -> Value {
    let mut number = |value: f64| {
        if ty == F32 {
            cursor.ins().f32const(value as f32)
        } else {
            cursor.ins().f64const(value)
        }
    };
    // From here up every float is whole, so adding this rounds to the nearest.
    let whole = number(if ty == F32 {
        2f64.powi(23)
    } else {
        2f64.powi(52)
    });
    let step = number(if rounding == Rounding::Up { 1.0 } else { -1.0 });
    let magnitude = cursor.ins().fabs(x);
    let shifted = cursor.ins().fadd(magnitude, whole);
    let mut rounded = cursor.ins().fsub(shifted, whole);
    if rounding != Rounding::ToNearest {
        let exact = if rounding == Rounding::TowardZero {
            magnitude
        } else {
            x
        };
        rounded = cursor.ins().fcopysign(rounded, exact);
        let wrong_side = if rounding == Rounding::Up {
            FloatCC::LessThan
        } else {
            FloatCC::GreaterThan
        };
        let overshot = cursor.ins().fcmp(wrong_side, rounded, exact);
        let corrected = cursor.ins().fadd(rounded, step);
        rounded = cursor.ins().select(overshot, corrected, rounded);
    }
    let rounded = cursor.ins().fcopysign(rounded, x);
    // NaN fails this test, and so comes out quieted by the arithmetic above.
    let already_whole = cursor
        .ins()
        .fcmp(FloatCC::GreaterThanOrEqual, magnitude, whole);
    cursor.ins().select(already_whole, x, rounded)
}

/// `pshufb`: each lane is zero if its index is negative, or else the source's lane `index % 16`.
fn shuffle_bytes(cursor: &mut FuncCursor<'_>, source: Value, indices: Value) -> Value {
    let slot =
        cursor
            .func
            .create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 48, 4));
    let flags = cranelift_codegen::ir::MemFlagsData::trusted();
    let base = cursor.ins().stack_addr(POINTER, slot, 0);
    cursor.ins().store(flags, source, base, 0);
    cursor.ins().store(flags, indices, base, 16);
    for lane in 0..16 {
        let index = cursor.ins().uload8(POINTER, flags, base, 16 + lane);
        let index = cursor.ins().band_imm_u(index, 15);
        let address = cursor.ins().iadd(base, index);
        let byte = cursor.ins().load(I8, flags, address, 0);
        cursor.ins().store(flags, byte, base, 32 + lane);
    }
    let gathered = cursor.ins().load(I8X16, flags, base, 32);
    let zeros = cursor.func.dfg.constants.insert([0; 16][..].into());
    let zeros = cursor.ins().vconst(I8X16, zeros);
    let kept = cursor
        .ins()
        .icmp(IntCC::SignedGreaterThanOrEqual, indices, zeros);
    cursor.ins().band(gathered, kept)
}
