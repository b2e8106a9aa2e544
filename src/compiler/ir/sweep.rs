//! Removes what only deleted instructions used. Lowering would keep their loads, and would count
//! their arithmetic as users.

use cranelift_codegen::ir::{Function, Inst};

use super::Region;
use super::analysis::{instructions, is_pure, use_counts};

pub fn sweep(func: &mut Function) {
    let mut uses = use_counts(func);
    let mut unvisited: Vec<Inst> = instructions(func).collect();
    while let Some(inst) = unvisited.pop() {
        let is_dead = func.layout.inst_block(inst).is_some()
            && func
                .dfg
                .inst_results(inst)
                .iter()
                .all(|result| uses[*result] == 0)
            && (is_pure(func, inst) || reads_context(func, inst));
        if is_dead {
            func.layout.remove_inst(inst);
            for value in func.dfg.inst_values(inst) {
                uses[value] -= 1;
                unvisited.extend(
                    func.dfg
                        .value_def(value)
                        .inst()
                        .filter(|_| uses[value] == 0),
                );
            }
        }
    }
}

/// A store to one of these regions has no result to keep it alive.
fn reads_context(func: &Function, inst: Inst) -> bool {
    let (data, region) = (func.dfg.insts[inst], Region::of(func, inst));
    let flags = data.memflags_data(&func.dfg);
    flags.is_some_and(|flags| flags.readonly() && flags.notrap())
        || (matches!(region, Some(Region::MemoryLength | Region::Global(_)))
            && !data.opcode().can_store())
}
