//! With `fast-math`, a product and the sum that takes it become one multiply-add.

use cranelift_codegen::ir::{Function, Inst, InstBuilder, Opcode, ValueDef};

use crate::compiler::ir::analysis::{Users, instructions};
use crate::compiler::ir::build::{Build, before};
use crate::compiler::ir::matching::{operands, source};

/// Returns how many it made.
pub fn fuse(func: &mut Function) -> u64 {
    let adds = |inst: &Inst| matches!(func.dfg.insts[*inst].opcode(), Opcode::Fadd | Opcode::Fsub);
    let (sums, users) = (
        Vec::from_iter(instructions(func).filter(adds)),
        Users::new(func),
    );
    let fused = sums.into_iter().filter_map(|it| fuse_one(func, &users, it));
    fused.count() as u64
}

fn fuse_one(func: &mut Function, users: &Users, sum: Inst) -> Option<()> {
    let (ty, args) = (func.dfg.ctrl_typevar(sum), func.dfg.inst_args(sum));
    let (side, [x, y]) = [1, 0].into_iter().find_map(|side| {
        let product = Some(source(func, args[side])).filter(|it| users.is_single(*it))?;
        // A multiply-add takes longer than an addition, which a loop's next turn would wait for.
        let is_carried = matches!(func.dfg.value_def(source(func, args[1 - side])),
            ValueDef::Param(block, _) if Some(block) != func.layout.entry_block());
        Some(side)
            .filter(|_| !is_carried)
            .zip(operands(func, product, (Opcode::Fmul, ty)))
    })?;
    let (subtracts, addend) = (func.dfg.insts[sum].opcode() == Opcode::Fsub, args[1 - side]);
    let mut at = before(func, sum);
    let mut inputs = [x, y, addend].map(|it| at.cast(it, ty));
    if subtracts {
        let negated = if side == 1 { 0 } else { 2 };
        inputs[negated] = at.ins().fneg(inputs[negated]);
    }
    func.replace(sum).fma(inputs[0], inputs[1], inputs[2]);
    Some(())
}
