//! Gives windows of integer vector operations the best sequence that the target has.
//!
//! | window | x86-64 | aarch64 |
//! | --- | --- | --- |
//! | dot products of both widened halves of two byte vectors | `pmaddubsw` | `sdot`, or `smull` |
//! | a sum of two widened vectors, times a 16-bit factor | `pmaddwd` | |
//! | a load that is only widened | `pmovsx`, `pmovzx` | one load and `sxtl` |
//! | a shift of bytes, then a mask | one mask instead of two | |
//! | the sum of a vector's lanes | shuffles, once per sum or loop | `addv`, likewise |
//!
//! Sound because integer addition and multiplication wrap, so they may be regrouped at will. A
//! narrower step is used only where the operands' ranges prove that it neither saturates nor
//! overflows. Lanes keep their places unless all four are added up, and no float operation is
//! touched, so float results keep their bits. A split load still reads its last byte, where the
//! whole one stood, so it traps alike.
//!
//! Declines when a range is unknown, when something else uses a value inside the window, and on
//! a CPU that lacks the instruction.

mod carried;
mod dots;
mod horizontal;
mod loads;

mod shifts;
mod sums;
mod terms;
mod unroll;

use cranelift_codegen::ir::{Opcode, types};

use crate::compiler::ir::analysis::instructions;
use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (func, cpu) = (&mut *unit.func, unit.cpu);
    let starts_a_window = |inst| {
        use Opcode::*;
        match func.dfg.insts[inst].opcode() {
            SwidenLow | SwidenHigh | UwidenLow | UwidenHigh | Extractlane => true,
            Ishl | Ushr => func.dfg.ctrl_typevar(inst) == types::I8X16,
            _ => false,
        }
    };
    if !instructions(func).any(starts_a_window) {
        return 0;
    }
    // Sums of all lanes come first, since inside them the order of lanes is free. Shifts
    // come last, since ranges are read from them.
    let steps = [
        unroll::run,
        sums::fuse_horizontal,
        sums::fuse_vertical,
        loads::widen,
        shifts::merge_masks,
    ];
    steps.into_iter().map(|step| step(func, cpu)).sum()
}
