//! Finds the addresses that advance evenly in a counted loop.

use cranelift_codegen::ir::{Block, Function, Inst, Opcode, Type, Value, types};
use rustc_hash::FxHashMap;

use super::trace::Assumption;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{
    Access, BoundsCheck, Counted, Linear, LoadOrStore, few_and_all, has_vectors, is_bounds_trap,
};
use crate::compiler::ir::fuel::Check;
use crate::compiler::ir::matching::{is_pure, only_traps};

const LONGEST_BODY: usize = 300;
/// One vector instruction often takes several of the IR's.
const LONGEST_VECTOR_BODY: usize = 1400;
/// Keeps every product in the guard far from overflowing.
const LARGEST_STEP: i64 = 1 << 15;
/// Accesses further apart than this are taken for different arrays.
const WIDEST_STREAM: i64 = 512;

/// A counted loop, and the arrays that it walks.
pub struct Walk {
    pub counted: Counted,
    /// Where the original loop starts. That is the counted block, unless it only copies a trace.
    pub header: Block,
    pub assumptions: Vec<Assumption>,
    /// The check that starts each iteration, and by how much its count grows from one to the next.
    /// The guard stands in for it, so it is not among the counted instructions.
    pub fuel: Option<(Check, i64)>,
    pub memory: u32,
    /// Whether the fast loop should have the shape that suits `widen`.
    pub is_widened: bool,
    pub streams: Vec<Stream>,
    /// The loads, stores and bounds checks that the streams cover.
    pub members: FxHashMap<Inst, Member>,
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

impl Member {
    pub fn is_store(&self) -> bool {
        self.access.is_some_and(|access| access.stored().is_some())
    }
}

/// A load, a store or a bounds check, before it has a stream.
struct Found {
    inst: Inst,
    index: Linear,
    ty: Type,
    stride: i64,
    offset: i64,
    bytes: i64,
    access: Option<Access>,
}

fn is_small(step: &i64) -> bool {
    (-LARGEST_STEP..=LARGEST_STEP).contains(step)
}

impl Walk {
    /// Its displacement.
    pub fn lowest_store(&self, stream: usize) -> i64 {
        let stores = self
            .members
            .values()
            .filter(|it| it.stream == stream && it.is_store());
        stores.map(|it| it.displacement).min().unwrap_or(0)
    }

    pub fn is_invariant(&self, func: &Function, inst: Inst) -> bool {
        let result = func.dfg.inst_results(inst).first();
        result.is_some_and(|result| self.counted.is_invariant(func, *result))
    }

    pub fn of(env: &Env<'_>, func: &Function, block: Block, is_widened: bool) -> Option<Self> {
        let keeps_accesses = has_vectors(func, block);
        let longest = if keeps_accesses {
            LONGEST_VECTOR_BODY
        } else {
            LONGEST_BODY
        };
        // No call and no atomic access.
        let is_plain = |inst| {
            let opcode = func.dfg.insts[inst].opcode();
            LoadOrStore::of(func, inst).is_some()
                || opcode == Opcode::Brif
                || is_pure(func, inst)
                || only_traps(func, inst)
        };
        if !few_and_all(func.layout.block_insts(block), longest, is_plain) {
            return None;
        }
        let mut counted = Counted::of(func, block).filter(|it| is_small(&it.test.step))?;
        let fuel = take_fuel_check(func, &mut counted);
        let accesses = Vec::from_iter(
            counted
                .body
                .iter()
                .filter_map(|it| Access::of(env, func, *it)),
        );
        let memory = accesses.first()?.memory;
        if (env.memory(memory).shared && !keeps_accesses)
            || accesses.iter().any(|access| access.memory != memory)
        {
            return None;
        }

        let find = |inst, index: Option<Value>, offset, bytes: u64, access| {
            let ty = index.map_or(types::I32, |index| func.dfg.value_type(index));
            let index = index.map_or_else(Linear::default, |index| Linear::of(func, block, index));
            let stride = counted.stride(func, &index).filter(is_small)?;
            let is_near = (0..1 << 30).contains(&offset)
                && bytes < 1 << 30
                && index.constant.unsigned_abs() < 1 << 40;
            is_near.then_some(Found {
                inst,
                index,
                ty,
                stride,
                offset,
                bytes: bytes as i64,
                access,
            })
        };
        let accesses = (accesses.into_iter())
            .filter_map(|it| find(it.inst, it.index, it.offset, it.bytes.into(), Some(it)));
        let checks = counted.body.iter().filter_map(|&inst| {
            let check = BoundsCheck::of(env, func, inst).filter(|_| is_bounds_trap(func, inst))?;
            let bytes = check.extent_in(env, memory)?;
            find(inst, Some(check.index), 0, bytes, None)
        });
        let (streams, members) = group(accesses.chain(checks).collect());
        Some(Self {
            counted,
            header: block,
            assumptions: Vec::new(),
            fuel,
            memory,
            is_widened,
            streams,
            members,
        })
    }
}

fn take_fuel_check(func: &Function, counted: &mut Counted) -> Option<(Check, i64)> {
    let has_effect = |inst: &Inst| !is_pure(func, *inst);
    let position = counted.body.iter().position(has_effect)?;
    let check = Check::of(func, counted.body[position])?;
    let stride = counted.stride(func, &Linear::of(func, counted.block, check.left))?;
    ((-LARGEST_STEP..0).contains(&stride) && counted.is_invariant(func, check.least)).then(|| {
        counted.body.remove(position);
        (check, stride)
    })
}

fn group(mut found: Vec<Found>) -> (Vec<Stream>, FxHashMap<Inst, Member>) {
    // Lowest first, so that a stream's index is that of its first member.
    found.sort_by_key(|it| (it.index.constant, it.offset));
    let (mut streams, mut first_bytes, mut members) =
        (Vec::new(), Vec::new(), FxHashMap::default());
    for it in found {
        let first_byte = it.index.constant + it.offset;
        let near = |(stream, first): (&Stream, &i64)| {
            (stream.ty, &stream.index.terms) == (it.ty, &it.index.terms)
                && it.index.constant - stream.index.constant <= WIDEST_STREAM
                && (it.access.is_none() || (first_byte - first).abs() <= WIDEST_STREAM)
        };
        let known = streams.iter().zip(&first_bytes).position(near);
        let stream = known.unwrap_or(streams.len());
        if known.is_none() {
            streams.push(Stream {
                index: it.index,
                ty: it.ty,
                stride: it.stride,
                extent: 0,
            });
            first_bytes.push(first_byte);
        }
        let displacement = first_byte - streams[stream].index.constant;
        streams[stream].extent = streams[stream].extent.max(displacement + it.bytes);
        members.insert(
            it.inst,
            Member {
                stream,
                displacement,
                access: it.access,
            },
        );
    }
    (streams, members)
}
