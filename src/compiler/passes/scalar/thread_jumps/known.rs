//! What is known at one point of one path through a function, since the last head of a loop.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, InstructionData, Opcode, Value};
use smallvec::SmallVec;

use super::tested::Tested;
use crate::compiler::ir::analysis::LoadOrStore;
use crate::compiler::ir::fold::compare;
use crate::compiler::ir::matching::{constant, definition};

/// How far a condition is followed back through its definitions.
pub const DEEPEST: u32 = 7;
/// The oldest fact makes room.
const MOST_FACTS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Value(Value),
    /// The module's own global at this offset in the context. No other name leads to it.
    Global(i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    Is(u64),
    IsNot(u64),
    /// The value is what this global holds now.
    Mirrors(i32),
}

#[derive(Clone, Default)]
pub struct Known(SmallVec<[(Subject, Fact); 4]>);

impl Known {
    fn add(&mut self, subject: Subject, fact: Fact) {
        if !self.0.contains(&(subject, fact)) {
            if self.0.len() == MOST_FACTS {
                self.0.remove(0);
            }
            self.0.push((subject, fact));
        }
    }

    fn about(&self, subject: Subject) -> impl Iterator<Item = Fact> {
        let own = self.0.iter().filter(move |(about, _)| *about == subject);
        own.map(|(_, fact)| *fact)
    }

    /// Those of the value itself, and of a global that it mirrors.
    fn facts(&self, value: Value) -> impl Iterator<Item = Fact> {
        self.about(Subject::Value(value)).flat_map(move |fact| {
            let global = match fact {
                Fact::Mirrors(global) => Some(self.about(Subject::Global(global))),
                _ => None,
            };
            global.into_iter().flatten().chain([fact])
        })
    }

    /// Keeps what `other` knows too.
    pub fn meet(&mut self, other: &Self) {
        self.0.retain(|fact| other.0.contains(fact));
    }

    fn forget_globals(&mut self, is_changed: impl Fn(i32) -> bool) {
        self.0.retain(|fact| match *fact {
            (Subject::Global(global), _) | (_, Fact::Mirrors(global)) => !is_changed(global),
            _ => true,
        });
    }

    /// Goes from the start of `block` to the far side of its last instruction.
    pub fn cross(&mut self, func: &Function, tested: &Tested, block: Block) {
        if tested.globals.is_empty() {
            return;
        }
        for inst in func.layout.block_insts(block) {
            if func.dfg.insts[inst].opcode().is_call() {
                self.forget_globals(|_| true);
            }
            let found = LoadOrStore::of_own_global(func, inst);
            let Some(found) = found.filter(|it| tested.globals.contains(&it.offset)) else {
                continue;
            };
            let global = found.offset;
            if let Some(stored) = found.stored {
                self.forget_globals(|other| other == global);
                if let Some(number) = constant(func, stored) {
                    self.add(Subject::Global(global), Fact::Is(number));
                }
            } else {
                let value = func.dfg.first_result(inst);
                self.add(Subject::Value(value), Fact::Mirrors(global));
            }
        }
    }

    /// Binds the parameters of the block that `edge` leads to.
    pub fn pass(&mut self, func: &Function, tested: &Tested, edge: BlockCall) {
        let pool = &func.dfg.value_lists;
        let params = func.dfg.block_params(edge.block(pool)).iter();
        for (param, argument) in params.zip(edge.args(pool)) {
            let Some(value) = argument
                .as_value()
                .filter(|_| tested.values.contains(*param))
            else {
                continue;
            };
            let mut facts: SmallVec<[Fact; 4]> = self.facts(value).collect();
            facts.extend(self.number(func, value, DEEPEST).map(Fact::Is));
            for fact in facts {
                self.add(Subject::Value(*param), fact);
            }
        }
    }

    /// Learns from `branch` having taken the edge at `position`.
    pub fn take(&mut self, func: &Function, branch: Inst, position: usize) {
        match func.dfg.insts[branch] {
            InstructionData::Brif { arg, .. } if position == 0 => {
                self.learn(func, arg, Fact::IsNot(0), DEEPEST)
            }
            InstructionData::Brif { arg, .. } => self.learn(func, arg, Fact::Is(0), DEEPEST),
            _ => {}
        }
    }

    fn learn(&mut self, func: &Function, value: Value, fact: Fact, depth: u32) {
        let truth = match fact {
            Fact::Is(number) => Some(number != 0),
            _ => (fact == Fact::IsNot(0)).then_some(true),
        };
        let mut learn = |value, fact| self.learn(func, value, fact, depth - 1);
        let found = definition(func, value).filter(|_| depth > 0);
        match found.map(|(inst, data)| (data, data.opcode(), func.dfg.inst_args(inst))) {
            Some((_, Opcode::Uextend, &[x])) if matches!(fact, Fact::Is(0) | Fact::IsNot(0)) => {
                return learn(x, fact);
            }
            Some((InstructionData::IntCompare { cond, .. }, _, &[x, y])) => {
                let holds = truth.map(|truth| if truth { cond } else { cond.complement() });
                match (holds, constant(func, y)) {
                    (Some(IntCC::Equal), Some(y)) => return learn(x, Fact::Is(y)),
                    (Some(IntCC::NotEqual), Some(y)) => return learn(x, Fact::IsNot(y)),
                    _ => {}
                }
            }
            Some((_, Opcode::Bor, &[x, y])) if truth == Some(false) => {
                learn(x, fact);
                return learn(y, fact);
            }
            Some((_, Opcode::Band, &[x, y])) if truth == Some(true) => {
                learn(x, Fact::IsNot(0));
                learn(y, Fact::IsNot(0));
            }
            Some((_, Opcode::Select, &[condition, x, y])) => {
                let is_ruled_out = |arm| {
                    constant(func, arm)
                        .zip(truth)
                        .is_some_and(|(arm, truth)| (arm != 0) != truth)
                };
                if is_ruled_out(y) {
                    learn(condition, Fact::IsNot(0));
                    return learn(x, fact);
                } else if is_ruled_out(x) {
                    learn(condition, Fact::Is(0));
                    return learn(y, fact);
                }
            }
            Some((_, Opcode::Iconst, _)) => return,
            _ => {}
        }
        let mirrored = self
            .about(Subject::Value(value))
            .find_map(|fact| match fact {
                Fact::Mirrors(global) => Some(global),
                _ => None,
            });
        self.add(Subject::Value(value), fact);
        if let Some(global) = mirrored {
            self.add(Subject::Global(global), fact);
        }
    }

    /// The position of the edge that `branch` is bound to take.
    pub fn outcome(&self, func: &Function, branch: Inst) -> Option<usize> {
        match func.dfg.insts[branch] {
            InstructionData::Brif { arg, .. } => {
                self.equals(func, arg, 0, DEEPEST).map(usize::from)
            }
            InstructionData::BranchTable { arg, table, .. } => {
                let index = self.number(func, arg, DEEPEST)? as usize;
                let is_entry = index < func.dfg.jump_tables[table].as_slice().len();
                // The default comes first.
                Some(if is_entry { index + 1 } else { 0 })
            }
            _ => None,
        }
    }

    fn number(&self, func: &Function, value: Value, depth: u32) -> Option<u64> {
        match self.evaluate(func, value, depth)? {
            Fact::Is(number) => Some(number),
            _ => None,
        }
    }

    fn equals(&self, func: &Function, value: Value, number: u64, depth: u32) -> Option<bool> {
        if self.facts(value).any(|fact| fact == Fact::IsNot(number)) {
            return Some(false);
        }
        match self.evaluate(func, value, depth)? {
            Fact::Is(own) => Some(own == number),
            other => (other == Fact::IsNot(number)).then_some(false),
        }
    }

    /// The value's number, or else that it is not zero.
    fn evaluate(&self, func: &Function, value: Value, depth: u32) -> Option<Fact> {
        let exact = constant(func, value).map(Fact::Is);
        let exact = exact.or_else(|| self.facts(value).find(|fact| matches!(fact, Fact::Is(_))));
        exact
            .or_else(|| self.derive(func, value, depth.checked_sub(1)?))
            .or_else(|| self.facts(value).find(|fact| *fact == Fact::IsNot(0)))
    }

    fn derive(&self, func: &Function, value: Value, depth: u32) -> Option<Fact> {
        let (inst, data) = definition(func, value)?;
        let evaluate = |value| self.evaluate(func, value, depth);
        Some(match (data, data.opcode(), func.dfg.inst_args(inst)) {
            (_, Opcode::Uextend, &[x]) => evaluate(x)?,
            (InstructionData::IntCompare { cond, .. }, _, &[x, y]) => {
                let y = constant(func, y)?;
                let holds = match cond {
                    IntCC::Equal => self.equals(func, x, y, depth)?,
                    IntCC::NotEqual => !self.equals(func, x, y, depth)?,
                    _ => compare(
                        cond,
                        func.dfg.value_type(x),
                        self.number(func, x, depth)?,
                        y,
                    ),
                };
                Fact::Is(holds.into())
            }
            (_, Opcode::Bor, &[x, y]) => match [x, y].map(evaluate) {
                [Some(Fact::Is(x)), Some(Fact::Is(y))] => Fact::Is(x | y),
                [None | Some(Fact::Is(0)), None | Some(Fact::Is(0))] => return None,
                _ => Fact::IsNot(0),
            },
            (_, Opcode::Band, &[x, y]) => match [x, y].map(evaluate) {
                [Some(Fact::Is(x)), Some(Fact::Is(y))] => Fact::Is(x & y),
                both if both.contains(&Some(Fact::Is(0))) => Fact::Is(0),
                _ => return None,
            },
            (_, Opcode::Select, &[condition, x, y]) => {
                evaluate(if self.equals(func, condition, 0, depth)? {
                    y
                } else {
                    x
                })?
            }
            _ => return None,
        })
    }
}
