//! Recognises a counted loop of one block, and the addresses that advance evenly in it.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Type, Value, types};
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::Linear;
use crate::compiler::ir::analysis::{Access, BoundsCheck, is_bounds_trap};
use crate::compiler::ir::matching::{definition, is_pure};
use crate::compiler::ir::{Env, Region};

const LONGEST_BODY: usize = 300;
/// Keeps every product in the guard far from overflowing.
const LARGEST_STEP: i64 = 1 << 15;
/// Accesses further apart than this are taken for different arrays.
const WIDEST_STREAM: i64 = 512;

pub struct Counted {
    pub block: Block,
    /// Without the final branch.
    pub body: Vec<Inst>,
    /// For each of the block's parameters.
    pub carried: Vec<Carried>,
    /// The values in the body that are the same in every iteration.
    invariant: FxHashSet<Value>,
    pub test: Test,
    pub memory: u32,
    pub streams: Vec<Stream>,
    /// The loads, stores and bounds checks that the streams cover.
    pub members: FxHashMap<Inst, Member>,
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

/// Accesses whose indices differ by small constants.
pub struct Stream {
    /// The lowest of the indices.
    pub index: Linear,
    pub ty: Type,
    pub stride: i64,
    /// From that index to just past the furthest byte.
    pub extent: i64,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub stream: usize,
    /// From the stream's index to the first byte. It is never negative.
    pub displacement: i64,
    /// `None` for a bounds check.
    pub access: Option<Access>,
}

impl Counted {
    pub fn of(env: &Env<'_>, func: &Function, block: Block) -> Option<Self> {
        let mut body: Vec<Inst> = func.layout.block_insts(block).take(LONGEST_BODY).collect();
        let InstructionData::Brif {
            arg: flag,
            blocks: edges,
            ..
        } = func.dfg.insts[body.pop()?]
        else {
            return None;
        };
        let pool = &func.dfg.value_lists;
        let repeats = edges.map(|edge| edge.block(pool) == block);
        let back = edges[usize::from(repeats[1])];
        let mut carried = Vec::new();
        for (param, next) in func.dfg.block_params(block).iter().zip(back.args(pool)) {
            let (param, next) = (*param, next.as_value()?);
            let sum = [types::I32, types::I64]
                .contains(&func.dfg.value_type(param))
                .then(|| Linear::of(func, block, next));
            let step = sum
                .filter(|sum| sum.terms[..] == [(param, 1)])
                .map(|sum| sum.constant);
            carried.push(Carried { param, next, step });
        }
        let test = Test {
            counter: Linear::default(),
            ty: types::I32,
            step: 0,
            condition: IntCC::NotEqual,
            bound: None,
        };
        let mut this = Self {
            block,
            body,
            carried,
            invariant: FxHashSet::default(),
            test,
            memory: 0,
            streams: Vec::new(),
            members: FxHashMap::default(),
        };
        this.find_invariants(func)?;
        this.test = this
            .find_test(func, flag, repeats[0])
            .filter(|_| repeats[0] != repeats[1])?;
        this.find_streams(env, func)?;
        Some(this)
    }

    pub fn is_invariant(&self, func: &Function, value: Value) -> bool {
        match definition(func, value) {
            Some((inst, _)) => {
                func.layout.inst_block(inst) != Some(self.block) || self.invariant.contains(&value)
            }
            None => !func.dfg.block_params(self.block).contains(&value),
        }
    }

    fn find_invariants(&mut self, func: &Function) -> Option<()> {
        for inst in self.body.clone() {
            let data = func.dfg.insts[inst];
            let repeatable = match data {
                // Only a call changes an unshared memory's length.
                InstructionData::Load { .. } => {
                    Region::of(func, inst) == Some(Region::MemoryLength)
                        || data.memflags_data(&func.dfg)?.can_move()
                }
                InstructionData::Store { .. } | InstructionData::CondTrap { .. } => false,
                _ if is_pure(func, inst) => true,
                // Such as a division, which may trap.
                _ if data.opcode().can_trap()
                    && !data.opcode().can_load()
                    && !data.opcode().can_store() =>
                {
                    false
                }
                _ => return None,
            };
            if repeatable
                && func
                    .dfg
                    .inst_values(inst)
                    .all(|value| self.is_invariant(func, value))
            {
                self.invariant.extend(func.dfg.inst_results(inst));
            }
        }
        Some(())
    }

    /// How much `sum` grows in each iteration, if that is a small constant.
    fn stride(&self, func: &Function, sum: &Linear) -> Option<i64> {
        let mut stride = 0i64;
        for (value, factor) in sum
            .terms
            .iter()
            .filter(|(value, _)| !self.is_invariant(func, *value))
        {
            let step = self
                .carried
                .iter()
                .find(|carried| carried.param == *value)?
                .step?;
            stride = stride.checked_add(step.checked_mul(*factor)?)?;
        }
        (-LARGEST_STEP..=LARGEST_STEP)
            .contains(&stride)
            .then_some(stride)
    }

    fn find_test(&self, func: &Function, flag: Value, repeats_if_set: bool) -> Option<Test> {
        let (condition, counter, bound) = match definition(func, flag) {
            Some((
                _,
                InstructionData::IntCompare {
                    cond,
                    args: [left, right],
                    ..
                },
            )) => match self.is_invariant(func, right) {
                true => (cond, left, Some(right)),
                false => (
                    cond.swap_args(),
                    right,
                    Some(Some(left).filter(|left| self.is_invariant(func, *left))?),
                ),
            },
            _ => (IntCC::NotEqual, flag, None),
        };
        let condition = if repeats_if_set {
            condition
        } else {
            condition.complement()
        };
        let ty = Some(func.dfg.value_type(counter))
            .filter(|ty| [types::I32, types::I64].contains(ty))?;
        let counter = Linear::of(func, self.block, counter);
        let step = self.stride(func, &counter)?;
        use IntCC::*;
        let approaches = match condition {
            Equal => false,
            NotEqual => step != 0,
            SignedLessThan | SignedLessThanOrEqual | UnsignedLessThan | UnsignedLessThanOrEqual => {
                step > 0
            }
            SignedGreaterThan
            | SignedGreaterThanOrEqual
            | UnsignedGreaterThan
            | UnsignedGreaterThanOrEqual => step < 0,
        };
        approaches.then_some(Test {
            counter,
            ty,
            step,
            condition,
            bound,
        })
    }

    fn find_streams(&mut self, env: &Env<'_>, func: &Function) -> Option<()> {
        let accesses: Vec<Access> = self
            .body
            .iter()
            .filter_map(|inst| Access::of(env, func, *inst))
            .collect();
        self.memory = accesses.first()?.memory;
        if env.module.memories[self.memory as usize].shared
            || accesses.iter().any(|access| access.memory != self.memory)
        {
            return None;
        }
        let accesses = accesses.iter().map(|access| {
            (
                access.inst,
                access.index,
                access.offset,
                access.bytes.into(),
                Some(*access),
            )
        });
        let checks = self
            .body
            .iter()
            .filter(|inst| is_bounds_trap(func, **inst))
            .filter_map(|inst| {
                let check = BoundsCheck::of(env, func, *inst)?;
                Some((
                    *inst,
                    Some(check.index),
                    0,
                    check.extent_in(env, self.memory)?,
                    None,
                ))
            });
        let mut found = Vec::new();
        for (inst, index, offset, bytes, access) in accesses.chain(checks) {
            let ty = index.map_or(types::I32, |index| func.dfg.value_type(index));
            let index = index
                .map(|index| Linear::of(func, self.block, index))
                .unwrap_or_default();
            let small = (0..1 << 30).contains(&offset)
                && bytes < 1 << 30
                && index.constant.unsigned_abs() < 1 << 40;
            if let Some(stride) = self.stride(func, &index).filter(|_| small) {
                found.push((index, ty, stride, inst, offset, bytes as i64, access));
            }
        }
        // Lowest first, so that a stream's index is that of its first member.
        found.sort_by_key(|(index, .., offset, _, _)| (index.constant, *offset));
        let mut first_bytes: Vec<i64> = Vec::new();
        for (index, ty, stride, inst, offset, bytes, access) in found {
            let first_byte = index.constant + offset;
            let near = |(stream, first): (&Stream, &i64)| {
                (stream.ty, &stream.index.terms) == (ty, &index.terms)
                    && index.constant - stream.index.constant <= WIDEST_STREAM
                    && (access.is_none() || (first_byte - first).abs() <= WIDEST_STREAM)
            };
            let stream = self
                .streams
                .iter()
                .zip(&first_bytes)
                .position(near)
                .unwrap_or_else(|| {
                    self.streams.push(Stream {
                        index: index.clone(),
                        ty,
                        stride,
                        extent: 0,
                    });
                    first_bytes.push(first_byte);
                    self.streams.len() - 1
                });
            let displacement = first_byte - self.streams[stream].index.constant;
            self.streams[stream].extent = self.streams[stream].extent.max(displacement + bytes);
            self.members.insert(
                inst,
                Member {
                    stream,
                    displacement,
                    access,
                },
            );
        }
        Some(())
    }
}
