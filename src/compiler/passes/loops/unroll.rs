//! Unrolls a short loop that sums vectors, wholly.
//!
//! before: `for j in 0..4 { sum += dot(a[j], b[j]) * frame[j] }`    after: the four bodies
//!
//! Later passes then see one block: `frame-slots` finds constant places in the frame, `simd-fuse`
//! widens the iterations' products together, and `widen` gets the loop around it whole.
//!
//! Declines for a loop of several blocks, with a call, or whose count is not a small constant.

use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, Value};

use crate::compiler::ir::analysis::{Counted, Flow, argument, has_vectors, successors, terminator};
use crate::compiler::ir::build::{Copier, merge_straight_blocks};
use crate::compiler::ir::fuel::{Check, FREE_TURNS};
use crate::compiler::ir::matching::{all_ones, constant};
use crate::compiler::passes::Unit;

const MOST_ITERATIONS: u64 = FREE_TURNS;
const MOST_INSTRUCTIONS: u64 = 1600;

/// Returns how many loops it unrolled.
pub fn run(unit: &mut Unit<'_>) -> u64 {
    let func = &mut *unit.func;
    let loops = func.layout.blocks().filter(|block| {
        successors(func, *block).any(|next| next == *block) && has_vectors(func, *block)
    });
    let loops = Vec::from_iter(loops);
    if loops.is_empty() {
        return 0;
    }
    let flow = Flow::new(func);
    let mut short = Vec::from_iter(loops.into_iter().filter_map(|block| {
        let (counted, entry) = (Counted::of(func, block)?, flow.only_entry(block)?.inst);
        let turns = counted.turns(func, entry)?;
        let fits = (2..=MOST_ITERATIONS).contains(&turns)
            && turns * (counted.body.len() as u64 + 1) <= MOST_INSTRUCTIONS
            && func.dfg.insts[entry].opcode() == Opcode::Jump;
        let sums = counted.carried.iter().any(|it| it.step.is_none());
        (fits && sums && !counted.calls).then_some((counted, entry, turns))
    }));
    for (counted, entry, turns) in &mut short {
        drop_free_check(func, counted);
        unroll(func, counted, *entry, *turns);
    }
    if !short.is_empty() {
        merge_straight_blocks(func);
    }
    short.len() as u64
}

fn drop_free_check(func: &mut Function, counted: &mut Counted) {
    let is_free = |inst| Check::of(func, inst).is_some_and(|it| constant(func, it.least).is_none());
    if let Some(position) = counted.body.iter().position(|inst| is_free(*inst)) {
        func.layout.remove_inst(counted.body.remove(position));
    }
}

/// Puts copies of the body before it. The body itself becomes the last iteration, so what comes
/// after the loop keeps its operands.
fn unroll(func: &mut Function, counted: &Counted, entry: Inst, turns: u64) {
    let params = Vec::from_iter(counted.carried.iter().map(|carried| carried.param));
    let first = (0..params.len()).map(|it| argument(func, entry, counted.block, it));
    let mut current: Vec<Value> = first.flatten().collect();
    for &param in &params {
        let ty = func.dfg.value_type(param);
        func.dfg.replace_block_param(param, ty);
    }
    for _ in 1..turns {
        let mut copier = Copier::default();
        copier.values.extend(params.iter().copied().zip(current));
        for &inst in &counted.body {
            let copy = copier.copy(func, inst);
            copier.rename(func, copy);
            func.layout.insert_inst(copy, counted.body[0]);
            fold(func, copy);
        }
        current = Vec::from_iter(counted.carried.iter().map(|it| copier.value(it.next)));
    }
    for (param, value) in params.into_iter().zip(current) {
        func.dfg.change_to_alias(param, value);
    }
    counted.body.iter().for_each(|inst| _ = fold(func, *inst));
    let branch = terminator(func, counted.block);
    func.dfg.insts[branch] = InstructionData::Jump {
        opcode: Opcode::Jump,
        destination: counted.exit,
    };
}

/// Makes a constant of what a counter has become.
fn fold(func: &mut Function, inst: Inst) -> Option<()> {
    let InstructionData::Binary { opcode, args } = func.dfg.insts[inst] else {
        return None;
    };
    let (x, y) = (constant(func, args[0])?, constant(func, args[1])?);
    let ty = func.dfg.value_type(args[0]);
    let result = match opcode {
        Opcode::Iadd => x.wrapping_add(y),
        Opcode::Imul => x.wrapping_mul(y),
        Opcode::Ishl => x << (y % u64::from(ty.bits())),
        _ => return None,
    } & all_ones(func, args[0]);
    func.replace(inst).iconst(ty, result as i64);
    Some(())
}
