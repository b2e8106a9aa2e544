//! Conversions between half and single precision, which Cranelift lacks.
//!
//! Until lowering each is a placeholder: a pure operation that no WebAssembly instruction gives
//! and that the optimiser has no rule for.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{Function, Inst, Opcode, Value};

use super::analysis::instructions;
use super::build::Build;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Widen,
    Narrow,
}

/// The four halves in the low 64 bits as floats, with signalling NaNs made quiet.
pub fn widen_halves(at: &mut FuncCursor<'_>, halves: Value) -> Value {
    at.binary(Opcode::SaddSat, I32X4, halves, halves)
}

/// Four floats without a sign, rounded to the nearest halves in the low 64 bits. The half of a
/// NaN and the high 64 bits are unspecified.
pub fn narrow_to_halves(at: &mut FuncCursor<'_>, floats: Value) -> Value {
    at.binary(Opcode::SsubSat, I32X4, floats, floats)
}

pub fn placeholders(func: &Function) -> Vec<(Inst, Direction)> {
    let found = instructions(func).filter_map(|inst| match func.dfg.insts[inst].opcode() {
        Opcode::SaddSat => Some((inst, Direction::Widen)),
        Opcode::SsubSat => Some((inst, Direction::Narrow)),
        _ => None,
    });
    found
        .filter(|&(inst, _)| func.dfg.ctrl_typevar(inst) == I32X4)
        .collect()
}
