//! Scalar sums of whole vectors: they add up as vectors, and leave them once.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::{I32, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Value};
use rustc_hash::FxHashMap;

use super::dots::{Lanes, Plan, add_all};
use super::terms::{Terms, addends};
use super::words::{WordDot, take_dots};
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::Users;
use crate::compiler::ir::build::Build;
use crate::compiler::ir::matching::{either_order, extracted, shuffled};
use crate::target::{Arch, Cpu};

/// A tree of 32-bit scalar additions.
pub struct ScalarSum {
    /// Of each vector whose four lanes it adds, perhaps times a factor.
    pub vectors: Vec<Plan>,
    pub dots: Vec<WordDot>,
    pub scalars: Vec<Value>,
    /// The values that it takes the place of.
    pub interior: Vec<Value>,
    /// Whether it takes a vector apart lane by lane.
    extracts: bool,
}

/// A vector whose lanes are all added, and how many of its uses that takes.
struct Reduction {
    vector: Value,
    uses: usize,
}

impl ScalarSum {
    pub fn read(env: &Env<'_>, func: &Function, users: &Users, cpu: Cpu, root: Value) -> Self {
        let (leaves, mut interior) = addends(func, users, root, I32);
        let (plain, mut leaves) = reductions(func, users, leaves);
        // SSE2 cannot pick bytes.
        let dots = match cpu {
            Cpu::X86_64 => Vec::new(),
            _ => take_dots(env, func, users, &mut leaves),
        };
        let mut found: Vec<_> = plain
            .into_iter()
            .map(|reduction| (reduction, None))
            .collect();
        let mut scalars = Vec::new();
        for leaf in leaves {
            let mut orders = either_order(func, leaf, (Opcode::Imul, I32));
            let scaled = orders.find_map(|[sum, factor]| {
                let unshared = (leaf == root || users.is_single(leaf)) && users.is_single(sum);
                let (leaves, inner) = unshared.then(|| addends(func, users, sum, I32))?;
                let (reductions, rest) = reductions(func, users, leaves);
                rest.is_empty().then_some((reductions, inner, factor))
            });
            match scaled {
                Some((reductions, inner, factor)) => {
                    interior.extend(inner.into_iter().chain([leaf]));
                    found.extend(reductions.into_iter().map(|each| (each, Some(factor))));
                }
                None => scalars.push(leaf),
            }
        }
        let extracts = found.iter().any(|(reduction, _)| reduction.uses == 4);
        let plans = found
            .into_iter()
            .map(|(Reduction { vector, uses }, factor)| {
                let terms = match users.of(vector).len() == uses {
                    true => Terms::read(func, users, vector),
                    false => Terms {
                        pairs: Vec::new(),
                        others: vec![vector],
                        interior: Vec::new(),
                    },
                };
                Plan::new(func, cpu, terms, factor, Lanes::Summed)
            });
        Self {
            vectors: plans.collect(),
            dots,
            scalars,
            interior,
            extracts,
        }
    }

    /// Whether building it anew saves anything.
    pub fn fuses(&self) -> bool {
        self.extracts
            || !self.dots.is_empty()
            || self.vectors.len() > 1
            || self.vectors.iter().any(Plan::fuses)
    }

    /// The sum of the scalars, if there are any, and that of the vectors.
    pub fn build(&self, at: &mut FuncCursor<'_>) -> (Option<Value>, Value) {
        let mut vectors: Vec<_> = self.vectors.iter().map(|plan| plan.build(at)).collect();
        vectors.extend(self.dots.iter().map(|dot| dot.build(at)));
        let vector = add_all(at, vectors).expect("only a sum with vectors is built");
        let scalars = self.scalars.iter().copied();
        (
            scalars.reduce(|sum, scalar| at.ins().iadd(sum, scalar)),
            vector,
        )
    }
}

/// Splits addends into the whole vectors among them and the rest.
fn reductions(func: &Function, users: &Users, leaves: Vec<Value>) -> (Vec<Reduction>, Vec<Value>) {
    let mut found = Vec::new();
    let mut rest: Vec<Option<Value>> = leaves.iter().copied().map(Some).collect();
    let mut lanes_seen: FxHashMap<Value, [Option<usize>; 4]> = FxHashMap::default();
    for (index, &leaf) in leaves
        .iter()
        .enumerate()
        .filter(|(_, leaf)| users.is_single(**leaf))
    {
        let Some((vector, lane)) = extracted(func, leaf, I32X4) else {
            continue;
        };
        if let Some(vector) = (lane == 0).then(|| folded(func, users, vector)).flatten() {
            rest[index] = None;
            found.push(vector);
            continue;
        }
        let seen = lanes_seen.entry(vector).or_default();
        seen[usize::from(lane)] = Some(index);
        if seen.iter().all(Option::is_some) {
            for index in std::mem::take(seen).into_iter().flatten() {
                rest[index] = None;
            }
            found.push(Reduction { vector, uses: 4 });
        }
    }
    (found, rest.into_iter().flatten().collect())
}

/// The vector whose four lanes add up to lane 0 of `value`, as LLVM spells that: twice a sum of
/// a vector and a shuffle of it.
fn folded(func: &Function, users: &Users, value: Value) -> Option<Reduction> {
    let fold = |sum: Value, bytes: std::ops::Range<u8>| {
        either_order(func, sum, (Opcode::Iadd, I32X4)).find_map(|[vector, moved]| {
            let ([first, second], indices) = shuffled(func, moved)?;
            let brings_down = bytes
                .clone()
                .zip(indices)
                .all(|(wanted, index)| wanted == index);
            let uses = if second == vector { 3 } else { 2 };
            (first == vector && brings_down && users.is_single(moved))
                .then_some(Reduction { vector, uses })
        })
    };
    let pairs = fold(value, 4..8)?;
    let unshared = users.is_single(value) && users.of(pairs.vector).len() == pairs.uses;
    fold(pairs.vector, 8..16).filter(|_| unshared)
}

/// The sum of a vector's lanes, plus `scalar`.
pub fn reduce(at: &mut FuncCursor<'_>, arch: Arch, vector: Value, scalar: Option<Value>) -> Value {
    let mut sum = at.cast(vector, I32X4);
    for lanes in [[2, 3, 0, 1], [1, 0, 3, 2]] {
        sum = match arch {
            // Cranelift lowers two of these and the extraction to `addv`.
            Arch::Aarch64 => at.ins().iadd_pairwise(sum, sum),
            Arch::X86_64 => {
                let moved = at.pick(sum, sum, lanes);
                at.binary(Opcode::Iadd, I32X4, sum, moved)
            }
        };
    }
    let total = at.ins().extractlane(sum, 0);
    scalar.map_or(total, |scalar| at.ins().iadd(scalar, total))
}
