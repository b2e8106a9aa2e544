//! Cranelift makes a load the memory operand of `cmpps` or `cmppd` whatever its alignment, and
//! without AVX those fault on an address that is no multiple of 16.

use cranelift_codegen::ir::{Function, Opcode};

use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::build::{Build, before};

pub fn load_before_comparing(func: &mut Function) {
    let compares = |inst: &_| {
        func.dfg.insts[*inst].opcode() == Opcode::Fcmp && func.dfg.ctrl_typevar(*inst).is_vector()
    };
    for inst in Vec::from_iter(instructions(func).filter(compares)) {
        for position in 0..2 {
            let operand = func.dfg.inst_args(inst)[position];
            func.dfg.inst_args_mut(inst)[position] = before(func, inst).in_register(operand);
        }
    }
}
