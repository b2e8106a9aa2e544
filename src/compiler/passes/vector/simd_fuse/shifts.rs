//! Shifts of bytes that are masked anyway.
//!
//! x86-64 shifts bytes as 16-bit lanes and masks off what crosses over, so one mask can do for two.

use cranelift_codegen::ir::types::{I8X16, I16X8};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode};

use crate::compiler::ir::analysis::{Users, instructions};
use crate::compiler::ir::build::{Build, before};
use crate::compiler::ir::matching::{either_order, shifted, uniform};
use crate::target::{Arch, Cpu};

/// Returns how many masks it saved.
pub fn merge_masks(func: &mut Function, cpu: Cpu) -> u64 {
    if cpu.arch() != Arch::X86_64 {
        return 0;
    }
    let users = Users::new(func);
    let masks = instructions(func).filter(|&inst| func.dfg.insts[inst].opcode() == Opcode::Band);
    let found = masks.filter_map(|inst| {
        let result = func.dfg.first_result(inst);
        let mut orders = either_order(func, result, (Opcode::Band, func.dfg.value_type(result)));
        let (shift, mask) =
            orders.find_map(|[shift, mask]| Some((shift, uniform(func, mask, I8X16)?)))?;
        let left = shifted(func, shift, (Opcode::Ishl, I8X16));
        let (bytes, amount) = left.or_else(|| shifted(func, shift, (Opcode::Ushr, I8X16)))?;
        let is_live = !users.of(result).is_empty() && users.is_single(shift);
        is_live.then_some((inst, bytes, left.is_some(), amount, mask))
    });
    let found: Vec<_> = found.collect();
    for &(inst, bytes, is_left, amount, mask) in &found {
        let (result, mut at) = (func.dfg.first_result(inst), before(func, inst));
        let words = at.cast(bytes, I16X8);
        let (shifted, kept) = match is_left {
            true => (
                at.ins().ishl_imm_u(words, i64::from(amount)),
                u8::MAX << amount,
            ),
            false => (
                at.ins().ushr_imm_u(words, i64::from(amount)),
                u8::MAX >> amount,
            ),
        };
        let mask = at.constant(I8X16, mask & u64::from(kept));
        let masked = at.binary(Opcode::Band, I8X16, shifted, mask);
        at.supersede(result, masked);
    }
    found.len() as u64
}
