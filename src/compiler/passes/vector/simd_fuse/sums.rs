//! Finds the sums in a function and replaces those that fuse.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::types::{I32, I32X4};
use cranelift_codegen::ir::{BlockArg, BlockCall, Function, Inst, Opcode, Type, Value};

use super::carried::{Carried, Loops};
use super::dots::{Lanes, Plan};
use super::horizontal::{ScalarSum, reduce};
use super::terms::Terms;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{Users, edges, instructions};
use crate::compiler::ir::build::{Build, before, edit_edges};
use crate::compiler::ir::matching::{either_order, operands, source};
use crate::target::Cpu;

/// The live results of additions and multiplications, users before what they use.
fn candidates(func: &Function, users: &Users, ty: Type) -> Vec<(Inst, Value)> {
    let insts = Vec::from_iter(instructions(func)).into_iter().rev();
    insts
        .filter(|&inst| matches!(func.dfg.insts[inst].opcode(), Opcode::Iadd | Opcode::Imul))
        .map(|inst| (inst, func.dfg.first_result(inst)))
        .filter(|&(_, value)| func.dfg.value_type(value) == ty && !users.of(value).is_empty())
        .collect()
}

/// Whether `value` is an inner part of the tree of additions that uses it.
fn is_inner(func: &Function, users: &Users, value: Value) -> bool {
    let &[user] = users.of(value) else {
        return false;
    };
    let ty = func.dfg.value_type(value);
    operands::<2>(func, value, (Opcode::Iadd, ty)).is_some()
        && func.dfg.insts[user].opcode() == Opcode::Iadd
        && func.dfg.ctrl_typevar(user) == ty
}

/// Sums of scalars that hold the lanes of whole vectors.
pub fn fuse_horizontal(env: &Env<'_>, func: &mut Function, cpu: Cpu) -> u64 {
    let users = Users::new(func);
    let loops = Loops::new(func);
    let (mut taken, mut rewrites) = (EntitySet::new(), 0);
    for (inst, root) in candidates(func, &users, I32) {
        if taken.contains(root) || is_inner(func, &users, root) {
            continue;
        }
        let mut sum = ScalarSum::read(env, func, &users, cpu, root);
        if sum.vectors.is_empty() && sum.dots.is_empty() {
            continue;
        }
        let carried = loops.carried(func, &users, root, &sum.scalars);
        if carried.is_none() && !sum.fuses() {
            continue;
        }
        taken.extend(sum.interior.iter().copied());
        let split = carried.map(|carried| Split::new(func, cpu, carried, &mut sum.scalars));
        let mut at = before(func, inst);
        let (scalar, mut vector) = sum.build(&mut at);
        if let Some(split) = split {
            vector = at.binary(Opcode::Iadd, I32X4, split.vector, vector);
            let scalar = scalar.expect("the carried sum is one of the scalars");
            split.feed(at.func, root, scalar, vector);
        }
        // Where only code after the loop wants this, the optimiser computes it there.
        let total = reduce(&mut at, cpu.arch(), vector, scalar);
        at.supersede(root, total);
        rewrites += 1;
    }
    rewrites
}

/// A loop's running sum, carried as a scalar and a vector whose lanes are still to be added.
struct Split {
    carried: Carried,
    vector: Value,
}

impl Split {
    fn new(func: &mut Function, cpu: Cpu, carried: Carried, scalars: &mut [Value]) -> Self {
        let scalar = func.dfg.replace_block_param(carried.parameter, I32);
        let vector = func.dfg.append_block_param(carried.header, I32X4);
        let mut at = FuncCursor::new(func).at_first_insertion_point(carried.header);
        let total = reduce(&mut at, cpu.arch(), vector, Some(scalar));
        func.dfg.change_to_alias(carried.parameter, total);
        if let Some(addend) = scalars
            .iter_mut()
            .find(|addend| **addend == carried.parameter)
        {
            *addend = scalar;
        }
        Self { carried, vector }
    }

    /// Passes the two parts along the edges that passed `root`, and a zero vector along the rest.
    fn feed(&self, func: &mut Function, root: Value, scalar: Value, vector: Value) {
        let Carried {
            header, position, ..
        } = self.carried;
        for &branch in &self.carried.branches {
            let zero = before(func, branch).constant(I32X4, 0);
            let passes_root = Vec::from_iter(edges(func, branch).iter().map(|edge| {
                let passed = edge.args(&func.dfg.value_lists).nth(position);
                passed
                    .and_then(|it| it.as_value())
                    .is_some_and(|it| source(func, it) == root)
            }));
            edit_edges(func, branch, |number, edge, pool| {
                if edge.block(pool) == header {
                    let mut arguments: Vec<BlockArg> = edge.args(pool).collect();
                    if passes_root[number] {
                        arguments[position] = scalar.into();
                    }
                    arguments.push(if passes_root[number] { vector } else { zero }.into());
                    *edge = BlockCall::new(header, arguments, pool);
                }
            });
        }
    }
}

/// A sum of vectors, or such a sum times one scalar in every lane, and the values inside it.
fn read_vector_sum(func: &Function, users: &Users, cpu: Cpu, root: Value) -> (Plan, Vec<Value>) {
    let scaled = either_order(func, root, (Opcode::Imul, I32X4)).find_map(|[sum, factors]| {
        let [factor] = operands(func, factors, (Opcode::Splat, I32X4))?;
        users.is_single(sum).then_some((sum, Some(factor)))
    });
    let (sum, factor) = scaled.unwrap_or((root, None));
    let mut terms = Terms::read(func, users, sum);
    let interior = std::mem::take(&mut terms.interior);
    (Plan::new(func, cpu, terms, factor, Lanes::Kept), interior)
}

pub fn fuse_vertical(func: &mut Function, cpu: Cpu) -> u64 {
    let users = Users::new(func);
    let (mut taken, mut rewrites) = (EntitySet::new(), 0);
    for (inst, root) in candidates(func, &users, I32X4) {
        if taken.contains(root) || is_inner(func, &users, root) {
            continue;
        }
        let (plan, interior) = read_vector_sum(func, &users, cpu, root);
        if plan.fuses() {
            taken.extend(interior);
            let mut at = before(func, inst);
            let sum = plan.build(&mut at);
            at.supersede(root, sum);
            rewrites += 1;
        }
    }
    rewrites
}
