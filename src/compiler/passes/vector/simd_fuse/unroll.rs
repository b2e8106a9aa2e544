//! Unrolls a short counted loop whose iterations then share their widenings.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{
    Block, BlockArg, Function, Inst, InstBuilder, InstructionData, Opcode, Value,
};

use super::sums::read_vector_sum;
use crate::compiler::ir::analysis::{Flow, Users, argument};
use crate::compiler::ir::build::Copier;
use crate::compiler::ir::fold::compare;
use crate::compiler::ir::matching::{constant, definition, source, with_constant};
use crate::target::Cpu;

const MOST_ITERATIONS: u64 = 8;
const MOST_INSTRUCTIONS: u64 = 1024;

/// A loop of one block, which ends by choosing between itself and `exit`.
struct Counted {
    body: Block,
    branch: Inst,
    /// The position of the edge that leaves.
    exit: usize,
    iterations: u64,
}

/// Returns how many loops it unrolled.
pub fn run(func: &mut Function, cpu: Cpu) -> u64 {
    let flow = Flow::new(func);
    let counted: Vec<_> = flow
        .forward()
        .filter_map(|block| counted(func, &flow, block))
        .collect();
    if counted.is_empty() {
        return 0;
    }
    let users = Users::new(func);
    let chosen: Vec<_> = counted
        .into_iter()
        .filter(|each| then_fuses(func, &users, cpu, each))
        .collect();
    for each in &chosen {
        unroll(func, each);
    }
    chosen.len() as u64
}

fn counted(func: &Function, flow: &Flow, body: Block) -> Option<Counted> {
    let branch = func.layout.last_inst(body)?;
    let InstructionData::Brif { arg, blocks, .. } = func.dfg.insts[branch] else {
        return None;
    };
    let exit = match blocks.map(|edge| edge.block(&func.dfg.value_lists) == body) {
        [true, false] => 1,
        [false, true] => 0,
        _ => return None,
    };
    let entry = flow
        .only_entry(body)
        .filter(|from| func.dfg.insts[from.inst].opcode() == Opcode::Jump)?;
    let value_in =
        |iteration, value| evaluate(func, body, [entry.inst, branch], iteration, value, 6);
    let mut iterations = 0;
    loop {
        let taken = usize::from(value_in(iterations, arg)? == 0);
        iterations += 1;
        if taken == exit {
            break;
        } else if iterations == MOST_ITERATIONS {
            return None;
        }
    }
    let size = func.layout.block_insts(body).count() as u64;
    (iterations > 1 && iterations * size <= MOST_INSTRUCTIONS).then_some(Counted {
        body,
        branch,
        exit,
        iterations,
    })
}

/// A value in one iteration, if it is made of constants and counters that start at one.
fn evaluate(
    func: &Function,
    body: Block,
    edges: [Inst; 2],
    iteration: u64,
    value: Value,
    depth: u32,
) -> Option<u64> {
    let ty = func.dfg.value_type(value);
    let cut = |number: u64| number & u64::MAX >> (64 - ty.bits());
    if let Some(position) = func
        .dfg
        .block_params(body)
        .iter()
        .position(|&parameter| parameter == value)
    {
        let [first, next] =
            edges.map(|edge| argument(func, edge, body, position).map(|it| source(func, it)));
        let (counter, step) = with_constant(func, next?, (Opcode::Iadd, ty))?;
        let number = constant(func, first?)?.wrapping_add(step.wrapping_mul(iteration));
        return (counter == value).then_some(cut(number));
    }
    let operand = |value| evaluate(func, body, edges, iteration, value, depth.checked_sub(1)?);
    match definition(func, value)?.1 {
        InstructionData::Unary {
            opcode: Opcode::Uextend,
            arg,
        } => operand(arg),
        InstructionData::Binary {
            opcode: Opcode::Iadd,
            args: [a, b],
        } => Some(cut(operand(a)?.wrapping_add(operand(b)?))),
        InstructionData::IntCompare {
            cond, args: [a, b], ..
        } => Some(compare(cond, func.dfg.value_type(a), operand(a)?, operand(b)?).into()),
        _ => constant(func, value),
    }
}

/// Whether it carries a sum of byte products that leave room in their 16-bit lanes for the next
/// iteration's.
fn then_fuses(func: &Function, users: &Users, cpu: Cpu, counted: &Counted) -> bool {
    let parameters = func.dfg.block_params(counted.body).iter().enumerate();
    let mut carried = parameters.filter_map(|(position, &parameter)| {
        Some((
            parameter,
            argument(func, counted.branch, counted.body, position).map(|it| source(func, it))?,
        ))
    });
    carried.any(|(parameter, next)| {
        func.dfg.value_type(next) == I32X4 && {
            let (plan, _) = read_vector_sum(func, users, cpu, next);
            plan.adds(parameter) && plan.merges_with_itself()
        }
    })
}

/// Puts copies of the body before it. The body itself becomes the last iteration, so what comes
/// after the loop keeps its operands.
fn unroll(func: &mut Function, counted: &Counted) {
    let Counted {
        body,
        branch,
        exit,
        iterations,
    } = *counted;
    let InstructionData::Brif { blocks, .. } = func.dfg.insts[branch] else {
        unreachable!("`counted` matched it");
    };
    let arguments =
        |func: &Function, edge: usize| Vec::from_iter(blocks[edge].args(&func.dfg.value_lists));
    let carried: Vec<Value> = arguments(func, 1 - exit)
        .iter()
        .filter_map(BlockArg::as_value)
        .collect();
    let insts: Vec<Inst> = func
        .layout
        .block_insts(body)
        .filter(|&inst| inst != branch)
        .collect();
    let parameters = func.dfg.block_params(body).to_vec();
    let mut current: Vec<Value> = parameters
        .iter()
        .map(|&parameter| {
            let ty = func.dfg.value_type(parameter);
            func.dfg.replace_block_param(parameter, ty)
        })
        .collect();
    for _ in 1..iterations {
        let mut copier = Copier::default();
        copier
            .values
            .extend(parameters.iter().copied().zip(current));
        for &inst in &insts {
            let copy = copier.copy(func, inst);
            copier.rename(func, copy);
            func.layout.insert_inst(copy, insts[0]);
        }
        current = carried.iter().map(|&value| copier.value(value)).collect();
    }
    for (parameter, value) in parameters.into_iter().zip(current) {
        func.dfg.change_to_alias(parameter, value);
    }
    let (target, arguments) = (
        blocks[exit].block(&func.dfg.value_lists),
        arguments(func, exit),
    );
    func.layout.remove_inst(branch);
    FuncCursor::new(func)
        .at_bottom(body)
        .ins()
        .jump(target, &arguments);
}
