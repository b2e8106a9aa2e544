//! Emits the hardware's half-precision conversions, by changing the opcode of a stand-in.
//!
//! A stand-in has the registers and the length of the real instruction, and a source location of
//! its own by which its bytes are found. Bitcasts on both sides keep lowering from merging it with
//! a neighbour. That range may also hold moves and spills, so it must match exactly once; if it
//! does not, the function is compiled again with the conversions computed in software.
//!
//! | | stand-in | becomes |
//! | --- | --- | --- |
//! | x86-64-v3 | `vpmovzxwd`, `vroundps` to nearest | `vcvtph2ps`, `vcvtps2ph` to nearest |
//! | aarch64 | `fcvtl .2d`, `fcvtn .2s` | `fcvtl .4s`, `fcvtn .4h` |

use std::cell::Cell;
use std::ops::Range;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::{F32X4, F64X2, I16X8, I32X4, I64X2};
use cranelift_codegen::ir::{Function, Inst, InstBuilder};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenResult, CompiledCode, Context};

use super::{Fallback, conversions};
use crate::compiler::ir::Mark;
use crate::compiler::ir::build::{before, bitcast_flags};
use crate::compiler::ir::halves::{Direction, placeholders};
use crate::target::{Arch, Cpu};

/// Lowers the function in `context`. The bytes are the compiled code's, with the changes made.
pub fn lower(
    context: &mut Context,
    isa: &dyn TargetIsa,
    cpu: Cpu,
    fallbacks: &mut Vec<Fallback>,
) -> CodegenResult<(CompiledCode, Vec<u8>)> {
    let placeholders = placeholders(&context.func);
    let has_placeholders = !placeholders.is_empty();
    if has_placeholders && cpu != Cpu::X86_64 {
        let original = context.func.clone();
        for (number, &(inst, direction)) in (0..).zip(&placeholders) {
            insert_stand_in(&mut context.func, cpu.arch(), inst, direction, number);
        }
        context.func.dfg.resolve_all_aliases();
        let (compiled, mut bytes) = compile(context, isa)?;
        let mut ranges = vec![Vec::new(); placeholders.len()];
        for range in compiled.buffer.get_srclocs_sorted() {
            if let Mark::StandIn(number) = range.loc.into() {
                ranges[number as usize].push(range.start as usize..range.end as usize);
            }
        }
        let mut each = placeholders.iter().zip(&ranges);
        if each.all(|(&(_, direction), ranges)| change(cpu.arch(), direction, &mut bytes, ranges)) {
            return Ok((compiled, bytes));
        }
        fallbacks.push(Fallback::SpliceMismatch);
        context.clear();
        context.func = original;
    }
    for (inst, direction) in placeholders {
        conversions::compute(&mut context.func, inst, direction);
    }
    if has_placeholders {
        context.func.dfg.resolve_all_aliases();
    }
    compile(context, isa)
}

fn compile(context: &mut Context, isa: &dyn TargetIsa) -> CodegenResult<(CompiledCode, Vec<u8>)> {
    thread_local!(static SCRATCH: Cell<regalloc2::Ctx> = Cell::default());
    // `Context::compile` would first tidy the function once more, which the pipeline has done.
    context.flowgraph();
    context.verify_if(isa)?;
    let mut scratch = SCRATCH.take();
    let stencil = isa.compile_function(
        &context.func,
        &context.domtree,
        &mut scratch,
        false,
        &mut ControlPlane::default(),
    )?;
    SCRATCH.set(scratch);
    let compiled = stencil.apply_params(&context.func.params);
    let bytes = compiled.code_buffer().to_vec();
    Ok((compiled, bytes))
}

fn insert_stand_in(
    func: &mut Function,
    arch: Arch,
    placeholder: Inst,
    direction: Direction,
    number: u32,
) {
    let operand = func.dfg.inst_args(placeholder)[0];
    let mut at = before(func, placeholder);
    let ty = match (arch, direction) {
        (Arch::X86_64, Direction::Widen) => I16X8,
        (Arch::Aarch64, Direction::Narrow) => F64X2,
        _ => F32X4,
    };
    let operand = at.ins().bitcast(ty, bitcast_flags(), operand);
    let stand_in = match (arch, direction) {
        (Arch::X86_64, Direction::Widen) => at.ins().uwiden_low(operand),
        (Arch::X86_64, Direction::Narrow) => at.ins().nearest(operand),
        (Arch::Aarch64, Direction::Widen) => at.ins().fvpromote_low(operand),
        (Arch::Aarch64, Direction::Narrow) => at.ins().fvdemote(operand),
    };
    let hidden = at.ins().bitcast(I64X2, bitcast_flags(), stand_in);
    func.replace(placeholder)
        .bitcast(I32X4, bitcast_flags(), hidden);
    Mark::StandIn(number).put(func, func.dfg.value_def(stand_in).unwrap_inst());
}

/// Changes the one stand-in within `ranges`, and returns whether there was exactly one.
fn change(arch: Arch, direction: Direction, code: &mut [u8], ranges: &[Range<usize>]) -> bool {
    let step = if arch == Arch::Aarch64 { 4 } else { 1 };
    let starts = ranges
        .iter()
        .flat_map(|range| range.clone().step_by(step).map(|start| start..range.end));
    let found =
        starts.filter_map(|range| Some((range.start, changed(arch, direction, &code[range])?)));
    let Ok([(start, bytes)]) = <[_; 1]>::try_from(found.collect::<Vec<_>>()) else {
        return false;
    };
    code[start..start + bytes.len()].copy_from_slice(&bytes);
    true
}

/// The real instruction, if `code` starts with its stand-in between two registers.
fn changed(arch: Arch, direction: Direction, code: &[u8]) -> Option<Vec<u8>> {
    match (arch, direction, code) {
        // A VEX prefix holds the registers' inverted high bits R, X and B above the opcode map.
        (Arch::X86_64, Direction::Widen, &[0xc4, map, 0x79, 0x33, registers @ 0xc0..=0xff, ..])
            if map & 0x1f == 2 =>
        {
            Some(vec![0xc4, map, 0x79, 0x13, registers])
        }
        // This one names its source where the stand-in names its destination.
        (
            Arch::X86_64,
            Direction::Narrow,
            &[0xc4, map, 0x79, 0x08, registers @ 0xc0..=0xff, 0, ..],
        ) if map & 0x1f == 3 => {
            let map = map & 0x5f | (map & 0x80) >> 2 | (map & 0x20) << 2;
            let registers = 0xc0 | (registers & 7) << 3 | registers >> 3 & 7;
            Some(vec![0xc4, map, 0x79, 0x1d, registers, 0])
        }
        (Arch::Aarch64, _, &[a, b, c, d, ..]) => {
            const DOUBLE: u32 = 1 << 22;
            let word = u32::from_le_bytes([a, b, c, d]);
            let stand_in = if direction == Direction::Widen {
                0x0e61_7800
            } else {
                0x0e61_6800
            };
            (word & !0x3ff == stand_in).then(|| (word & !DOUBLE).to_le_bytes().to_vec())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `vroundps xmm9, xmm2, 0`.
    const ROUND: [u8; 6] = [0xc4, 0x63, 0x79, 0x08, 0xca, 0x00];

    fn spliced(code: &[u8]) -> Option<Vec<u8>> {
        let (mut code, all) = (code.to_vec(), 0..code.len());
        change(Arch::X86_64, Direction::Narrow, &mut code, &[all]).then_some(code)
    }

    #[test]
    fn the_operands_change_places() {
        // `nop`, then `vcvtps2ph xmm9, xmm2, 0`.
        let expected = [0x90, 0xc4, 0xc3, 0x79, 0x1d, 0xd1, 0x00];
        assert_eq!(spliced(&[&[0x90], &ROUND[..]].concat()).unwrap(), expected);
    }

    #[test]
    fn anything_but_one_stand_in_between_registers_is_refused() {
        assert_eq!(spliced(&[]), None);
        assert_eq!(spliced(&ROUND[..5]), None);
        assert_eq!(spliced(&ROUND.repeat(2)), None);
        assert_eq!(spliced(&[0xc4, 0x63, 0x79, 0x08, 0x0a, 0x00]), None);
    }
}
