//! Moves a load down to its first user.
//!
//! Cranelift's optimiser puts arithmetic as late as it can but leaves loads where they were, so
//! a block's loads end up together at its start, and their values are spilled. Next to its user
//! a load needs a register only briefly, and often becomes that instruction's operand.
//!
//! Sound because a load passes only arithmetic and other loads. Of two loads that would both
//! trap either may now be first, but they trap in the same way and with the same state.
//!
//! Declines at a store, a call, an atomic access, any other trap, and the end of the block.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value};
use cranelift_codegen::packed_option::PackedOption;

use crate::compiler::ir::analysis::{instructions, use_counts};
use crate::compiler::ir::build::replace_with;
use crate::compiler::ir::matching::{is_pure, opcode_of};
use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let func = &mut *unit.func;
    load_as_used(func);
    let mut first_user: SecondaryMap<Value, PackedOption<Inst>> = SecondaryMap::new();
    let mut moved = EntitySet::new();
    let mut count = 0;
    let backwards: Vec<Inst> = instructions(func).collect();
    // The nearest instruction below that no load may pass. Each terminator is one.
    let mut barrier = None;
    for inst in backwards.into_iter().rev() {
        let is_load = matches!(func.dfg.insts[inst], InstructionData::Load { .. });
        if !is_load && !is_pure(func, inst) {
            barrier = Some(inst);
        } else if let ([result], Some(barrier)) = (func.dfg.inst_results(inst), barrier) {
            let in_reach = |user: &Inst| {
                func.layout.inst_block(*user) == func.layout.inst_block(inst)
                    && func.layout.pp_cmp(*user, barrier).is_le()
            };
            // Arithmetic follows only a load whose address it computes.
            let user = first_user[*result]
                .expand()
                .filter(in_reach)
                .filter(|user| is_load || moved.contains(*user));
            if let Some(user) = user.filter(|user| func.layout.next_inst(inst) != Some(*user)) {
                func.layout.remove_inst(inst);
                func.layout.insert_inst(inst, user);
                moved.insert(inst);
                count += u64::from(is_load);
            }
        }
        for value in func.dfg.inst_values(inst) {
            let is_earlier = |other: &Inst| {
                func.layout.inst_block(*other) == func.layout.inst_block(inst)
                    && func.layout.pp_cmp(*other, inst).is_lt()
            };
            first_user[value] = first_user[value]
                .expand()
                .filter(is_earlier)
                .unwrap_or(inst)
                .into();
        }
    }
    count
}

/// Gives a vector load the type that its one user casts it to, since lowering does not fold a
/// load into an instruction through a cast.
fn load_as_used(func: &mut Function) {
    let casts: Vec<Inst> = instructions(func)
        .filter(|inst| func.dfg.insts[*inst].opcode() == Opcode::Bitcast)
        .collect();
    if casts.is_empty() {
        return;
    }
    let uses = use_counts(func);
    for cast in casts {
        let arg = func.dfg.inst_args(cast)[0];
        // The result of a cast that has just been removed is only an alias of its load.
        if opcode_of(func, arg) == Some(Opcode::Load)
            && uses[arg] == 1
            && func.dfg.value_is_real(arg)
        {
            let ty = func.dfg.value_type(func.dfg.first_result(cast));
            let retyped = func.dfg.replace_result(arg, ty);
            replace_with(func, cast, retyped);
        }
    }
    func.dfg.resolve_all_aliases();
}
