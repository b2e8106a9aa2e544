//! Removes instructions whose results nothing needs. Lowering would skip the arithmetic, but would
//! count it as a user of its operands, and it would keep the loads.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{Function, Inst, Value};

use super::Region;
use super::analysis::{for_each_use, instructions};
use super::matching::is_pure;

/// Removes unused arithmetic.
pub fn remove_dead(func: &mut Function) {
    remove_dead_except(func, []);
}

/// The same, when the values `kept` have users that are not in the function yet.
pub fn remove_dead_except(func: &mut Function, kept: impl IntoIterator<Item = Value>) {
    remove(func, is_pure, kept);
}

/// Also removes unused reads of globals, of lengths and of the context, none of which can trap.
pub fn remove_dead_reads(func: &mut Function) {
    remove(
        func,
        |func, inst| is_pure(func, inst) || reads_context(func, inst),
        [],
    );
}

fn remove(
    func: &mut Function,
    may_go: impl Fn(&Function, Inst) -> bool,
    kept: impl IntoIterator<Item = Value>,
) {
    let (doubtful, mut pending): (Vec<_>, Vec<_>) =
        instructions(func).partition(|inst| may_go(func, *inst));
    let mut needed = EntitySet::with_capacity(func.dfg.num_insts());
    needed.extend(pending.iter().copied());
    let mut newly_needed = |value| {
        func.dfg
            .value_def(value)
            .inst()
            .filter(|it| needed.insert(*it))
    };
    pending.extend(kept.into_iter().filter_map(&mut newly_needed));
    while let Some(inst) = pending.pop() {
        for_each_use(func, inst, |value| pending.extend(newly_needed(value)));
    }
    for inst in doubtful.into_iter().filter(|inst| !needed.contains(*inst)) {
        func.layout.remove_inst(inst);
    }
}

fn reads_context(func: &Function, inst: Inst) -> bool {
    let (data, region) = (func.dfg.insts[inst], Region::of(func, inst));
    let flags = data.memflags_data(&func.dfg);
    flags.is_some_and(|flags| flags.readonly() && flags.notrap())
        || (matches!(region, Some(Region::MemoryLength | Region::Global(_)))
            && !data.opcode().can_store())
}
