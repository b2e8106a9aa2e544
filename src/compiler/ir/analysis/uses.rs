//! Who uses each value.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Inst, Value};
use smallvec::SmallVec;

use super::instructions;
use crate::compiler::ir::matching::{is_pure, source};

/// How many operands and branch arguments name each value.
pub fn use_counts(func: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::new();
    counts.resize(func.dfg.num_values());
    instructions(func).for_each(|inst| for_each_use(func, inst, |value| counts[value] += 1));
    counts
}

/// Its operands and branch arguments. This is quicker than Cranelift's iterator over them.
pub fn for_each_use(func: &Function, inst: Inst, visit: impl FnMut(Value)) {
    match func.dfg.insts[inst].opcode().is_branch() {
        true => func.dfg.inst_values(inst).for_each(visit),
        false => func.dfg.inst_args(inst).iter().copied().for_each(visit),
    }
}

/// The instructions that use each value, once for each use. Dead code and bitcasts between
/// vectors do not count: what uses such a bitcast uses its source.
pub struct Users(SecondaryMap<Value, SmallVec<[Inst; 2]>>);

impl Users {
    pub fn new(func: &Function) -> Self {
        let mut users: SecondaryMap<Value, SmallVec<[Inst; 2]>> = SecondaryMap::new();
        let mut pending = Vec::from_iter(instructions(func).filter(|&inst| !is_pure(func, inst)));
        while let Some(inst) = pending.pop() {
            for value in func.dfg.inst_values(inst).map(|it| source(func, it)) {
                if users[value].is_empty() {
                    let definition = func.dfg.value_def(value).inst();
                    pending.extend(definition.filter(|&inst| is_pure(func, inst)));
                }
                users[value].push(inst);
            }
        }
        Self(users)
    }

    /// `value` must be a [`source`].
    pub fn of(&self, value: Value) -> &[Inst] {
        &self.0[value]
    }

    pub fn is_single(&self, value: Value) -> bool {
        self.of(value).len() == 1
    }
}
