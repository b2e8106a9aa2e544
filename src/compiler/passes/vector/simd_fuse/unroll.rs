//! Unrolls a short counted loop whose iterations then share their widenings.

use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{Function, InstructionData, Opcode};

use super::sums::read_vector_sum;
use crate::compiler::ir::analysis::{Counted, Flow, Users, terminator};
use crate::compiler::ir::build::Copier;
use crate::compiler::ir::matching::source;
use crate::target::Cpu;

const MOST_ITERATIONS: u64 = 8;
const MOST_INSTRUCTIONS: u64 = 1024;

/// Returns how many loops it unrolled.
pub fn run(func: &mut Function, cpu: Cpu) -> u64 {
    let flow = Flow::new(func);
    let mut short = Vec::from_iter(flow.forward().filter_map(|block| {
        let (counted, entry) = (Counted::of(func, block)?, flow.only_entry(block)?.inst);
        let turns = counted.turns(func, entry)?;
        let fits = (2..=MOST_ITERATIONS).contains(&turns)
            && turns * (counted.body.len() as u64 + 1) <= MOST_INSTRUCTIONS;
        (fits && func.dfg.insts[entry].opcode() == Opcode::Jump).then_some((counted, turns))
    }));
    if short.is_empty() {
        return 0;
    }
    let users = Users::new(func);
    short.retain(|(counted, _)| then_fuses(func, &users, cpu, counted));
    for (counted, turns) in &short {
        unroll(func, counted, *turns);
    }
    short.len() as u64
}

/// Whether it carries a sum of byte products that leave room in their 16-bit lanes for the next
/// iteration's.
fn then_fuses(func: &Function, users: &Users, cpu: Cpu, counted: &Counted) -> bool {
    counted.carried.iter().any(|carried| {
        let next = source(func, carried.next);
        func.dfg.value_type(next) == I32X4 && {
            let (plan, _) = read_vector_sum(func, users, cpu, next);
            plan.adds(carried.param) && plan.merges_with_itself()
        }
    })
}

/// Puts copies of the body before it. The body itself becomes the last iteration, so what comes
/// after the loop keeps its operands.
fn unroll(func: &mut Function, counted: &Counted, turns: u64) {
    let params = Vec::from_iter(counted.carried.iter().map(|carried| carried.param));
    let mut current = Vec::from_iter(params.iter().map(|&param| {
        let ty = func.dfg.value_type(param);
        func.dfg.replace_block_param(param, ty)
    }));
    for _ in 1..turns {
        let mut copier = Copier::default();
        copier.values.extend(params.iter().copied().zip(current));
        for &inst in &counted.body {
            let copy = copier.copy(func, inst);
            copier.rename(func, copy);
            func.layout.insert_inst(copy, counted.body[0]);
        }
        current = Vec::from_iter(counted.carried.iter().map(|it| copier.value(it.next)));
    }
    for (param, value) in params.into_iter().zip(current) {
        func.dfg.change_to_alias(param, value);
    }
    let branch = terminator(func, counted.block);
    func.dfg.insts[branch] = InstructionData::Jump {
        opcode: Opcode::Jump,
        destination: counted.exit,
    };
}
