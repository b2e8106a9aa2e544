//! Gives windows of integer vector operations the best sequence that the target has.
//!
//! | window | x86-64 | aarch64 |
//! | --- | --- | --- |
//! | dot products of both widened halves of two byte vectors | `pmaddubsw` | `sdot`, or `smull` |
//! | a sum of two widened vectors, times a 16-bit factor | `pmaddwd` | |
//! | a load that is only widened | `pmovsx`, `pmovzx` | one load and `sxtl` |
//! | shuffles of shuffles, or a rotation by whole bytes | one shuffle | |
//! | the high half shifted down, then widened | as if it were widened in place | the same |
//! | a shift of bytes, then a mask | one mask instead of two | |
//! | eight scalar products of 16-bit neighbours | `pmaddwd` | `smull` |
//! | the sum of a vector's lanes | shuffles, once per sum or loop | `addv`, likewise |
//!
//! Sound because integer addition and multiplication wrap, so they may be regrouped at will. A
//! narrower step is used only where the operands' ranges prove that it neither saturates nor
//! overflows. Lanes keep their places unless all four are added up, and only `fast-math` lets it
//! touch a float operation. A split load still reads its last byte, where the
//! whole one stood, so it traps alike.
//!
//! Declines when a range is unknown, when something else uses a value inside the window, and on
//! a CPU that lacks the instruction.

mod carried;
mod dots;
mod floats;
mod horizontal;
mod loads;
mod moves;
mod shifts;
mod sums;
mod terms;
mod words;

use cranelift_codegen::ir::{Inst, Opcode};

use crate::compiler::ir::analysis::instructions;
use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func, cpu) = (unit.env, &mut *unit.func, unit.cpu);
    let may_fuse = env.options.fast_math && env.isa.has_native_fma();
    let fused = if may_fuse { floats::fuse(func) } else { 0 };
    let starts_a_window = |inst| {
        use Opcode::*;
        match func.dfg.insts[inst].opcode() {
            SwidenLow | SwidenHigh | UwidenLow | UwidenHigh | Extractlane => true,
            Shuffle => true,
            Ishl | Ushr => func.dfg.ctrl_typevar(inst).is_vector(),
            _ => false,
        }
    };
    let is_word = |inst: &Inst| func.dfg.insts[*inst].opcode() == Opcode::Sload16;
    let has_words = || instructions(func).filter(is_word).count() >= words::LANES;
    if !instructions(func).any(starts_a_window) && !has_words() {
        return fused;
    }
    // Sums of all lanes come first, since inside them the order of lanes is free. Shifts
    // come last, since ranges are read from them.
    fused
        + moves::widen_high_halves(func)
        + sums::fuse_horizontal(env, func, cpu)
        + sums::fuse_vertical(func, cpu)
        + loads::widen(func, cpu)
        + moves::combine(func, cpu)
        + shifts::merge_masks(func, cpu)
}
