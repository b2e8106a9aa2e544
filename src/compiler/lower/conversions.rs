//! Computes the conversions of [`crate::compiler::ir::halves`] with ordinary operations, where
//! [`super::splice`] cannot use the hardware's.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, I16X8, I32X4};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, Opcode, Value};

use crate::compiler::ir::build::{Build, before};
use crate::compiler::ir::halves::Direction;

/// Replaces a placeholder with operations that every CPU has.
pub fn compute(func: &mut Function, placeholder: Inst, direction: Direction) {
    let (operand, result) = (
        func.dfg.inst_args(placeholder)[0],
        func.dfg.first_result(placeholder),
    );
    let mut at = before(func, placeholder);
    let computed = match direction {
        Direction::Widen => compute_widen(&mut at, operand),
        Direction::Narrow => compute_narrow(&mut at, operand),
    };
    at.supersede(result, computed);
}

fn with(at: &mut FuncCursor<'_>, opcode: Opcode, value: Value, bits: u32) -> Value {
    let ty = if matches!(opcode, Opcode::Fadd | Opcode::Fsub | Opcode::Fmul) {
        F32X4
    } else {
        I32X4
    };
    let constant = at.constant(ty, bits.into());
    at.binary(opcode, ty, value, constant)
}

/// No float operation here meets a subnormal, which some CPUs are slow at.
fn compute_widen(at: &mut FuncCursor<'_>, halves: Value) -> Value {
    let halves = at.cast(halves, I16X8);
    let halves = at.ins().uwiden_low(halves);
    let magnitude = with(at, Opcode::Band, halves, 0x7fff);
    let sign = at.ins().bxor(halves, magnitude);
    let sign = at.ins().ishl_imm_u(sign, 16);
    // The largest exponent of a half becomes a float's, which scaling leaves alone.
    let shifted = at.ins().ishl_imm_u(magnitude, 13);
    let enlarged = with(at, Opcode::Bor, shifted, 0x7000_0000);
    let normal = with(at, Opcode::Fmul, enlarged, 2f32.powi(-112).to_bits());
    // The last bit of 0.5 is worth as much as that of a subnormal half.
    let offset = with(at, Opcode::Bor, magnitude, 0.5f32.to_bits());
    let subnormal = with(at, Opcode::Fsub, offset, 0.5f32.to_bits());
    let largest_subnormal = at.constant(I32X4, 0x3ff);
    let is_normal = at
        .ins()
        .icmp(IntCC::SignedGreaterThan, magnitude, largest_subnormal);
    let [normal, subnormal] = [normal, subnormal].map(|floats| at.cast(floats, I32X4));
    let unsigned = at.ins().bitselect(is_normal, normal, subnormal);
    at.ins().bor(unsigned, sign)
}

fn compute_narrow(at: &mut FuncCursor<'_>, floats: Value) -> Value {
    // Floats too large for a half become infinite, and the rest four times as large.
    let enlarged = with(at, Opcode::Fmul, floats, 2f32.powi(112).to_bits());
    let scaled = with(at, Opcode::Fmul, enlarged, 2f32.powi(-110).to_bits());
    // Adding a power of two whose last bit is the half's last bit does the rounding.
    let power = with(at, Opcode::Band, floats, 0x7f80_0000);
    let power = with(at, Opcode::Smax, power, 2f32.powi(-14).to_bits());
    let bias = with(at, Opcode::Iadd, power, 15 << 23);
    let sum = at.binary(Opcode::Fadd, F32X4, scaled, bias);
    let sum = at.cast(sum, I32X4);
    let exponent = at.ins().ushr_imm_u(sum, 13);
    let exponent = with(at, Opcode::Band, exponent, 0x7c00);
    let fraction = with(at, Opcode::Band, sum, 0xfff);
    let halves = at.ins().iadd(exponent, fraction);
    at.ins().snarrow(halves, halves)
}
