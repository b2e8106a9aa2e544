//! The fast loop with one 64-bit index for each stream, to which its accesses add displacements.
//! The counters and additions that only made addresses go, and so do the bounds checks. A short
//! body is also unrolled.
//!
//! Declines unless that leaves out a good part of the body.

use cranelift_codegen::ir::{Function, Inst, InstBuilder, Opcode, Value};
use rustc_hash::FxHashSet;

use super::guard::{Builder, Span, Version};
use super::streams::Walk;
use crate::compiler::ir::analysis::{Carried, LoadOrStore};
use crate::compiler::ir::build::set_address;
use crate::compiler::ir::matching::{constant, is_pure};

/// The fast loop may do at most this many hundredths of the original's work.
const WORTHWHILE: usize = 80;
/// Bodies are unrolled up to about this many instructions.
const UNROLLED: usize = 24;
/// More indices than this would be spilled.
const MOST_STREAMS: usize = 6;

pub struct Pointers {
    /// What remains of the body, in order.
    kept: Vec<Inst>,
    needed: FxHashSet<Value>,
    copies: i64,
}

impl Pointers {
    pub fn plan(func: &Function, walk: &Walk) -> Option<Self> {
        let moving = walk
            .streams
            .iter()
            .filter(|stream| stream.stride != 0)
            .count();
        let mut needed: FxHashSet<Value> = FxHashSet::default();
        let mut kept = Vec::new();
        // A counter that the body reads needs its own increment, which may need another counter.
        loop {
            let carried = walk
                .counted
                .carried
                .iter()
                .filter(|carried| carried.step.is_none() || needed.contains(&carried.param));
            let roots: Vec<Value> = carried
                .flat_map(|carried| [carried.param, carried.next])
                .collect();
            if !kept.is_empty() && roots.iter().all(|root| needed.contains(root)) {
                break;
            }
            needed.extend(roots);
            kept = keep(func, walk, &mut needed);
            kept.first()?;
        }
        let addresses: FxHashSet<Value> = walk
            .counted
            .body
            .iter()
            .filter_map(|inst| Some(LoadOrStore::of(func, *inst)?.address))
            .collect();
        // Constants and the sum of base and index become parts of other instructions.
        let work = |insts: &[Inst]| {
            let is_free =
                |result: &Value| addresses.contains(result) || constant(func, *result).is_some();
            insts
                .iter()
                .filter(|inst| !func.dfg.inst_results(**inst).iter().any(is_free))
                .count()
        };
        let copies = [4, 2]
            .into_iter()
            .find(|copies| copies * work(&kept) <= UNROLLED)
            .unwrap_or(1);
        let (before, after) = (
            copies * (work(&walk.counted.body) + 1),
            copies * work(&kept) + moving + 2,
        );
        let pays =
            moving > 0 && walk.streams.len() <= MOST_STREAMS && 100 * after <= WORTHWHILE * before;
        pays.then_some(Self {
            kept,
            needed,
            copies: copies as i64,
        })
    }
}

/// The instructions with effects, and all that they and the `needed` values are made from.
fn keep(func: &Function, walk: &Walk, needed: &mut FxHashSet<Value>) -> Vec<Inst> {
    let mut kept = Vec::new();
    for inst in walk.counted.body.iter().rev().copied() {
        let results = func.dfg.inst_results(inst);
        let member = walk.members.get(&inst);
        let has_effect = match member {
            Some(member) => member
                .access
                .is_some_and(|access| access.stored().is_some()),
            None => {
                !is_pure(func, inst)
                    && !results
                        .first()
                        .is_some_and(|result| walk.counted.is_invariant(func, *result))
            }
        };
        if has_effect || results.iter().any(|result| needed.contains(result)) {
            match member.and_then(|member| member.access) {
                Some(access) => needed.extend(access.stored()),
                None => needed.extend(func.dfg.inst_values(inst)),
            }
            kept.push(inst);
        }
    }
    kept.reverse();
    kept
}

impl Version for Pointers {
    type Prepared = ();

    fn iterations(&self) -> i64 {
        self.copies
    }

    fn carries(&self, carried: &Carried) -> bool {
        self.needed.contains(&carried.param)
    }

    fn prepare(&self, builder: &mut Builder<'_>, _: &[Span]) {
        for inst in &self.kept {
            if let Some(result) = hoisted(builder, *inst) {
                builder.before_loop(result);
            }
        }
    }

    fn body(&self, builder: &mut Builder<'_>, (): (), indices: &[Value]) {
        let walk = builder.walk;
        let addresses: Vec<Value> = indices
            .iter()
            .map(|index| builder.cursor.ins().iadd(builder.base, *index))
            .collect();
        for copy in 0..self.copies {
            for inst in self.kept.iter().copied() {
                if hoisted(builder, inst).is_some() {
                    continue;
                }
                let new = builder.copy(inst);
                if let Some(member) = walk.members.get(&inst) {
                    let offset = member.displacement + copy * walk.streams[member.stream].stride;
                    set_address(
                        builder.cursor.func,
                        new,
                        addresses[member.stream],
                        offset as i32,
                    );
                }
            }
            let carried = walk
                .counted
                .carried
                .iter()
                .filter(|carried| self.carries(carried));
            let next: Vec<_> = carried
                .map(|carried| (carried.param, builder.copier.value(carried.next)))
                .collect();
            builder.copier.values.extend(next);
        }
    }
}

/// The result of an instruction that is computed once, in the guard. Constants cost nothing.
fn hoisted(builder: &Builder<'_>, inst: Inst) -> Option<Value> {
    let func = &*builder.cursor.func;
    let result = *func.dfg.inst_results(inst).first()?;
    (builder.walk.counted.is_invariant(func, result)
        && func.dfg.insts[inst].opcode() != Opcode::Iconst)
        .then_some(result)
}
