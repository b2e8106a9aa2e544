//! The fast loop with one 64-bit index for each stream, to which its accesses add displacements.
//! The counters and additions that only made addresses go, and so do the bounds checks. A short
//! body is also unrolled.
//!
//! Declines unless that leaves out a good part of the body, or the body has vectors.

use cranelift_codegen::ir::{Function, Inst, Opcode, Value};
use rustc_hash::FxHashSet;

use super::deferral::{Deferral, defer, rank};
use super::guard::{Builder, Span, Version};
use super::streams::{Member, Walk};
use crate::compiler::ir::analysis::{Carried, LoadOrStore, has_vectors};
use crate::compiler::ir::build::set_address;
use crate::compiler::ir::matching::{constant, is_pure};

/// The fast loop may do at most this many hundredths of the original's work.
const WORTHWHILE: usize = 80;
/// Bodies are unrolled up to about this many instructions.
const UNROLLED: usize = 24;
/// A body with vectors is doubled up to this many, which saves the most where it is short.
const DOUBLED: usize = 320;
/// More indices than this would be spilled.
const MOST_STREAMS: usize = 6;

pub struct Pointers {
    /// What remains of the body, in order.
    kept: Vec<Inst>,
    needed: FxHashSet<Value>,
    copies: i64,
    has_vectors: bool,
    deferral: Option<Deferral>,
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
        let mut copies = [4, 2]
            .into_iter()
            .find(|copies| copies * work(&kept) <= UNROLLED)
            .unwrap_or(1);
        let has_vectors = has_vectors(func, walk.counted.block);
        let (is_widened, mut deferral) = (walk.is_widened && has_vectors, None);
        if is_widened && 2 * work(&kept) <= DOUBLED {
            let wanted = copies.max(if has_pairs(func, &kept) { 1 } else { 2 });
            deferral = Deferral::plan(func, walk, &kept, wanted as i64);
            if deferral.is_some() || !walk.members.values().any(Member::is_store) {
                copies = wanted;
            }
        }
        let (before, after) = (
            copies * (work(&walk.counted.body) + 1),
            copies * work(&kept) + moving + 2,
        );
        let saves = has_vectors || 100 * after <= WORTHWHILE * before;
        let pays = moving > 0 && walk.streams.len() <= MOST_STREAMS && saves;
        pays.then_some(Self {
            kept,
            needed,
            copies: copies as i64,
            has_vectors,
            deferral,
        })
    }
}

/// Whether each kind of vector instruction comes an even number of times.
fn has_pairs(func: &Function, body: &[Inst]) -> bool {
    let mut odd = FxHashSet::default();
    for &inst in body {
        let (opcode, results) = (func.dfg.insts[inst].opcode(), func.dfg.inst_results(inst));
        let ty = results.first().map(|it| func.dfg.value_type(*it));
        let counts = ty.is_some_and(|ty| ty.is_vector())
            && !matches!(opcode, Opcode::Bitcast | Opcode::Vconst);
        if counts && !odd.remove(&(opcode, ty)) {
            odd.insert((opcode, ty));
        }
    }
    odd.is_empty()
}

/// The instructions with effects, and all that they and the `needed` values are made from.
fn keep(func: &Function, walk: &Walk, needed: &mut FxHashSet<Value>) -> Vec<Inst> {
    let mut kept = Vec::new();
    for inst in walk.counted.body.iter().rev().copied() {
        let results = func.dfg.inst_results(inst);
        let member = walk.members.get(&inst);
        let has_effect = match member {
            Some(member) => member.is_store(),
            None => !is_pure(func, inst) && !walk.is_invariant(func, inst),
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

    fn has_vectors(&self) -> bool {
        self.has_vectors
    }

    fn carries(&self, carried: &Carried) -> bool {
        self.needed.contains(&carried.param)
    }

    fn prepare(&self, builder: &mut Builder<'_>, spans: &[Span]) {
        if let Some(deferral) = &self.deferral {
            deferral.require(builder, spans);
        }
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
            .map(|index| builder.address(*index))
            .collect();
        let mut stores = Vec::new();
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
                    if member.is_store() {
                        stores.push((
                            rank(member.stream, offset - walk.lowest_store(member.stream)),
                            new,
                        ));
                    }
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
        if self.deferral.is_some() {
            defer(builder, stores);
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
