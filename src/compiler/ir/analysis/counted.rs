//! Recognises a loop of one block that goes on until a counter reaches a bound.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{
    Block, BlockCall, Function, Inst, InstructionData, Type, Value, types,
};
use rustc_hash::FxHashSet;

use super::{Linear, argument, terminator};
use crate::compiler::ir::Region;
use crate::compiler::ir::fold::{compare, ones};
use crate::compiler::ir::matching::{comparison, constant, home, is_pure};

pub struct Counted {
    pub block: Block,
    /// Without the final branch.
    pub body: Vec<Inst>,
    pub calls: bool,
    /// That branch's other edge.
    pub exit: BlockCall,
    /// For each of the block's parameters.
    pub carried: Vec<Carried>,
    /// The values in the body that are the same in every iteration.
    invariant: FxHashSet<Value>,
    pub test: Test,
}

pub struct Carried {
    pub param: Value,
    /// Its value in the next iteration.
    pub next: Value,
    /// The constant by which it advances, if it does.
    pub step: Option<i64>,
}

/// The loop goes on while `counter condition bound` holds, and `None` stands for zero.
pub struct Test {
    pub counter: Linear,
    pub ty: Type,
    pub step: i64,
    pub condition: IntCC,
    pub bound: Option<Value>,
}

fn can_count(ty: Type) -> bool {
    ty == types::I32 || ty == types::I64
}

impl Counted {
    pub fn of(func: &Function, block: Block) -> Option<Self> {
        let InstructionData::Brif {
            arg: flag, blocks, ..
        } = func.dfg.insts[terminator(func, block)]
        else {
            return None;
        };
        let pool = &func.dfg.value_lists;
        let (back, exit, repeats_if_set) = match blocks.map(|edge| edge.block(pool) == block) {
            [true, false] => (blocks[0], blocks[1], true),
            [false, true] => (blocks[1], blocks[0], false),
            _ => return None,
        };
        let mut carried = Vec::new();
        for (&param, next) in func.dfg.block_params(block).iter().zip(back.args(pool)) {
            let next = next.as_value()?;
            let sum = can_count(func.dfg.value_type(param)).then(|| Linear::of(func, block, next));
            let step = sum.and_then(|sum| (sum.terms[..] == [(param, 1)]).then_some(sum.constant));
            carried.push(Carried { param, next, step });
        }
        let mut body = Vec::from_iter(func.layout.block_insts(block));
        body.pop();
        let is_call = |inst: &Inst| func.dfg.insts[*inst].opcode().is_call();
        let mut this = Self {
            block,
            calls: body.iter().any(is_call),
            body,
            exit,
            carried,
            invariant: FxHashSet::default(),
            test: Test {
                counter: Linear::default(),
                ty: types::I32,
                step: 0,
                condition: IntCC::NotEqual,
                bound: None,
            },
        };
        this.find_invariants(func);
        this.test = this.find_test(func, flag, repeats_if_set)?;
        Some(this)
    }

    pub fn is_invariant(&self, func: &Function, value: Value) -> bool {
        home(func, value) != self.block || self.invariant.contains(&value)
    }

    fn find_invariants(&mut self, func: &Function) {
        for &inst in &self.body {
            let repeatable = match func.dfg.insts[inst] {
                // Only a call changes an unshared memory's length.
                data @ InstructionData::Load { .. } => {
                    (Region::of(func, inst) == Some(Region::MemoryLength) && !self.calls)
                        || data
                            .memflags_data(&func.dfg)
                            .is_some_and(|it| it.can_move())
                }
                _ => is_pure(func, inst),
            };
            let mut operands = func.dfg.inst_args(inst).iter();
            if repeatable && operands.all(|value| self.is_invariant(func, *value)) {
                self.invariant.extend(func.dfg.inst_results(inst));
            }
        }
    }

    /// How much `sum` grows in each iteration, if that is a constant.
    pub fn stride(&self, func: &Function, sum: &Linear) -> Option<i64> {
        let mut moving = sum.terms.iter().filter(|it| !self.is_invariant(func, it.0));
        moving.try_fold(0i64, |stride, (value, factor)| {
            let step = self.carried.iter().find(|it| it.param == *value)?.step?;
            stride.checked_add(step.checked_mul(*factor)?)
        })
    }

    fn find_test(
        &self,
        func: &Function,
        mut flag: Value,
        mut repeats_if_set: bool,
    ) -> Option<Test> {
        use IntCC::*;
        // Until it is optimised, a negation is a comparison with zero.
        while let Some((outer @ (Equal | NotEqual), [inner, zero])) = comparison(func, flag)
            && constant(func, zero) == Some(0)
            && comparison(func, inner).is_some()
        {
            (flag, repeats_if_set) = (inner, repeats_if_set == (outer == NotEqual));
        }
        let (condition, counter, bound) = match comparison(func, flag) {
            Some((cond, [x, y])) if self.is_invariant(func, y) => (cond, x, Some(y)),
            Some((cond, [x, y])) if self.is_invariant(func, x) => (cond.swap_args(), y, Some(x)),
            Some(_) => return None,
            None => (NotEqual, flag, None),
        };
        let condition = if repeats_if_set {
            condition
        } else {
            condition.complement()
        };
        let ty = Some(func.dfg.value_type(counter)).filter(|ty| can_count(*ty))?;
        let counter = Linear::of(func, self.block, counter);
        let step = self.stride(func, &counter)?;
        let approaches = match condition.unsigned() {
            NotEqual => step != 0,
            UnsignedLessThan | UnsignedLessThanOrEqual => step > 0,
            UnsignedGreaterThan | UnsignedGreaterThanOrEqual => step < 0,
            _ => false,
        };
        approaches.then_some(Test {
            counter,
            ty,
            step,
            condition,
            bound,
        })
    }

    /// How often the body runs, if that is a constant. `entry` is the only branch into the loop.
    pub fn turns(&self, func: &Function, entry: Inst) -> Option<u64> {
        let Test {
            ref counter,
            ty,
            step,
            condition,
            bound,
        } = self.test;
        let mut terms = counter.terms.clone();
        for (value, _) in &mut terms {
            if let Some(position) = self.carried.iter().position(|it| it.param == *value) {
                *value = argument(func, entry, self.block, position)?;
            }
        }
        let first = Linear::sum(func, self.block, ty, &terms, counter.constant);
        let bound = bound.map_or_else(Linear::default, |it| Linear::of(func, self.block, it));
        // From `p` to `p + 64` is a known distance, but either may be the larger number.
        if first.terms != bound.terms || (condition != IntCC::NotEqual && !first.terms.is_empty()) {
            return None;
        }
        let repeats_after = |steps: u64| {
            let counter = first.constant.wrapping_add(step.wrapping_mul(steps as i64));
            let [x, y] = [counter, bound.constant].map(|it| it as u64 & ones(ty));
            compare(condition, ty, x, y)
        };
        // The counter stays short of the bound for fewer steps than fit between them. If it has
        // not ended the loop one step later, it has wrapped around or stepped over the bound.
        let distance = bound
            .constant
            .wrapping_sub(first.constant)
            .wrapping_mul(step.signum());
        let fitting = (distance as u64 & ones(ty)) / step.unsigned_abs();
        let mut candidates = [0, fitting, fitting.saturating_add(1)].into_iter();
        candidates
            .find(|steps| !repeats_after(*steps))?
            .checked_add(1)
    }
}

#[cfg(test)]
mod tests {
    use cranelift_codegen::cursor::{Cursor, FuncCursor};
    use cranelift_codegen::ir::InstBuilder;

    use super::*;
    use crate::compiler::ir::build::Build;

    /// Of `i = first; do { i += step } while (i condition bound)`, with 32 bits.
    fn turns(first: i32, step: i32, condition: IntCC, bound: i32) -> Option<u64> {
        let mut func = Function::new();
        let [entry, body, exit] = [(); 3].map(|()| func.dfg.make_block());
        let counter = func.dfg.append_block_param(body, types::I32);
        let mut at = FuncCursor::new(&mut func);
        at.insert_block(entry);
        let [first, bound] = [first, bound].map(|it| at.constant(types::I32, it as u64));
        let jump = at.ins().jump(body, &[first.into()]);
        at.insert_block(body);
        let next = at.add(counter, step.into());
        let repeats = at.ins().icmp(condition, next, bound);
        at.ins().brif(repeats, body, &[next.into()], exit, &[]);
        Counted::of(&func, body)?.turns(&func, jump)
    }

    #[test]
    fn a_number_of_turns_is_what_running_the_loop_gives() {
        const LONG: u64 = 64;
        let ends = [
            0,
            1,
            6,
            -1,
            -6,
            i32::MAX,
            i32::MAX - 6,
            i32::MIN,
            i32::MIN + 6,
        ];
        let pairs = ends.iter().flat_map(|x| ends.map(|y| (*x, y)));
        for (first, bound) in pairs {
            for (&condition, step) in IntCC::all()
                .iter()
                .flat_map(|it| [1, 3, 4, -1, -4].map(|step| (it, step)))
            {
                let ran = (1..=LONG).find(|turn| {
                    let counter = first.wrapping_add(step * *turn as i32) as u32;
                    !compare(condition, types::I32, counter.into(), (bound as u32).into())
                });
                if let Some(found) = turns(first, step, condition, bound) {
                    let found = Some(found).filter(|found| *found <= LONG);
                    assert_eq!(found, ran, "{first} by {step} while {condition} {bound}");
                }
            }
        }
        assert_eq!(turns(0, 2, IntCC::NotEqual, 100), Some(50));
        assert_eq!(turns(0, 2, IntCC::NotEqual, 101), None);
        assert_eq!(turns(-3, 2, IntCC::SignedLessThanOrEqual, 3), Some(4));
        assert_eq!(turns(9, -4, IntCC::UnsignedGreaterThan, 1), Some(2));
    }
}
