//! Evaluates a vector's scale factor in one piece, just before the instruction that takes it.
//!
//! Quantised kernels compute `splat(table[half] * table[half])` for each block of weights. Left
//! alone, its loads stay at the top of the block and their values wait there, in registers or on
//! the stack, and each look-up spends three instructions on its address. The chain of definitions
//! behind such a scalar is
//!
//! - shortened: a mask or a bounds check that cannot change anything goes, the top 16 bits of a
//!   wide load are loaded alone, and other 16-bit fields are taken by an extension;
//! - folded: a look-up's address becomes `base + 4 * half + table` in one address mode;
//! - moved, in order, to its consumer.
//!
//! Sound because no effective address changes, a narrowed load still reads the wide one's last
//! byte, and a load only passes what cannot tell: arithmetic, other loads and their checks. It
//! passes a store only if it can neither trap nor overlap it.
//!
//! A chain ends at a block's parameter, so at loop-carried values, and at a value that something
//! outside it uses. Declines when it holds no look-up by a 16-bit index.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::{F32, I16, I32, I64};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::context::RESERVED_BYTES;
use crate::compiler::ir::analysis::{
    Access, BoundsCheck, Flow, Limit, LoadOrStore, Range, Ranges, block_of, few_and_all, following,
    instructions, is_bounds_trap, least_length, preceding, use_counts,
};
use crate::compiler::ir::build::{Build, before, set_address};
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::matching::{
    constant, definition, is_pure, shifted, split_constant, with_constant,
};
use crate::compiler::ir::{Env, Region};
use crate::compiler::passes::Unit;

const LONGEST_CHAIN: usize = 64;
/// How many instructions a chain may pass, which keeps the pass linear.
const FARTHEST_MOVE: usize = 512;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func) = (unit.env, &mut *unit.func);
    let mut consumers: Vec<Inst> = instructions(func)
        .filter(|&inst| scalar_of(func, inst).is_some())
        // Such as the look-ups that `half-gather` keeps for a table that differs.
        .filter(|&inst| !func.layout.is_cold(block_of(func, inst)))
        .collect();
    if consumers.is_empty() {
        return 0;
    }
    let flow = Flow::new(func);
    let (mut bounds, uses) = (Bounds(Ranges::new(env, func, &flow)), use_counts(func));
    let (mut edits, mut seen, mut never_trap) =
        (Vec::new(), FxHashSet::default(), FxHashMap::default());
    consumers.retain(|&consumer| {
        let chain = chain(func, consumer, |_, _| true);
        let lookups = chain
            .iter()
            .filter_map(|&inst| Lookup::of(env, func, &mut bounds, inst));
        let lookups: Vec<Lookup> = lookups.collect();
        if lookups.is_empty() {
            return false;
        }
        for &inst in chain.iter().filter(|&&inst| seen.insert(inst)) {
            edits.extend(shorten(func, &mut bounds, &uses, inst));
            if let Some(lookup) = lookups.iter().find(|lookup| lookup.access.inst == inst) {
                edits.extend(idle_check(env, func, &mut bounds, inst).map(Edit::Remove));
                never_trap.extend(lookup.always_inside(env).map(|bytes| (inst, bytes)));
                edits.push(Edit::Fold(*lookup));
            }
        }
        true
    });
    if consumers.is_empty() {
        return 0;
    }
    let stored = instructions(func)
        .filter(|_| !never_trap.is_empty())
        .filter_map(|inst| {
            let access = Access::of(env, func, inst).filter(|access| access.stored().is_some())?;
            let index = access.index.map(|index| bounds.of(func, index));
            Some((inst, reach(&access, index.unwrap_or(Range::exactly(0)))?))
        });
    let reaches = Reaches {
        stores: stored.collect(),
        loads: never_trap,
    };
    for edit in edits {
        edit.apply(func);
    }
    func.dfg.resolve_all_aliases();
    remove_dead(func);
    let uses = use_counts(func);
    for &consumer in &consumers {
        gather(func, &uses, &reaches, consumer);
    }
    consumers.len() as u64
}

/// The float that `inst` puts into a vector. The loads of one lane read it as an integer.
fn scalar_of(func: &Function, inst: Inst) -> Option<Value> {
    use Opcode::*;
    let takes_scalar = matches!(
        func.dfg.insts[inst].opcode(),
        Splat | ScalarToVector | Insertlane
    );
    let scalar = func
        .dfg
        .inst_args(inst)
        .last()
        .copied()
        .filter(|_| takes_scalar)?;
    [F32, I32]
        .contains(&func.dfg.value_type(scalar))
        .then_some(scalar)
}

/// The scalar arithmetic and loads in its block behind `consumer`, last first. `joins` hears of
/// each candidate's result, and how often the chain so far uses it.
fn chain(func: &Function, consumer: Inst, mut joins: impl FnMut(Value, u32) -> bool) -> Vec<Inst> {
    let mut wanted: Vec<Value> = scalar_of(func, consumer).into_iter().collect();
    let mut chain = Vec::new();
    while chain.len() < LONGEST_CHAIN {
        let in_block =
            |inst: &Inst| func.layout.inst_block(*inst) == func.layout.inst_block(consumer);
        let definitions = wanted
            .iter()
            .filter_map(|&value| func.dfg.value_def(value).inst());
        let Some(last) = definitions
            .filter(in_block)
            .max_by(|a, b| func.layout.pp_cmp(*a, *b))
        else {
            break;
        };
        let (results, before) = (func.dfg.inst_results(last), wanted.len());
        wanted.retain(|value| !results.contains(value));
        let can_move =
            is_pure(func, last) || matches!(func.dfg.insts[last], InstructionData::Load { .. });
        if let (&[result], true) = (results, can_move)
            && !func.dfg.value_type(result).is_vector()
            && joins(result, (before - wanted.len()) as u32)
        {
            chain.push(last);
            wanted.extend(func.dfg.inst_args(last));
        }
    }
    chain
}

/// Ranges that owe nothing to an earlier access in the same block, since loads are yet to move.
struct Bounds<'a>(Ranges<'a>);

impl Bounds<'_> {
    fn of(&mut self, func: &Function, value: Value) -> Range {
        let first = instructions(func).next().expect("it has a body");
        self.0.at(func, value, first)
    }
}

/// A load from `table + (half << shift)`.
#[derive(Clone, Copy)]
struct Lookup {
    access: Access,
    half: Value,
    shift: u64,
    table: i32,
}

impl Lookup {
    fn of(env: &Env<'_>, func: &Function, bounds: &mut Bounds<'_>, inst: Inst) -> Option<Self> {
        let access = Access::of(env, func, inst).filter(|access| access.bytes == 4)?;
        let (scaled, added) = split_constant(func, access.index?);
        let (half, shift) = match with_constant(func, scaled, Opcode::Ishl) {
            Some((half, 2)) => (half, 2),
            _ if with_constant(func, scaled, Opcode::Band)?.1 == 0x3fffc => (scaled, 0),
            _ => return None,
        };
        // Below 2³¹, so the sum with a scaled half cannot wrap either.
        let table = i32::try_from(added)
            .ok()?
            .checked_add(access.offset.try_into().ok()?)?;
        let is_half = bounds.of(func, half).max <= 0x3fffc >> shift;
        (is_half && table >= 0 && constant(func, half).is_none()).then_some(Self {
            access,
            half,
            shift,
            table,
        })
    }

    /// The table's bytes, if the memory holds them from the start.
    fn always_inside(&self, env: &Env<'_>) -> Option<Range> {
        let bytes = Range::new(self.table as u64, self.table as u64 + 0x3ffff);
        (bytes.max < least_length(env, self.access.memory)).then_some(bytes)
    }
}

enum Edit {
    Same {
        result: Value,
        as_value: Value,
    },
    /// `result` is the low 16 bits of `whole`.
    Extend {
        result: Value,
        whole: Value,
    },
    /// `result` is the last two bytes that `load` reads, from `offset` on.
    Narrow {
        result: Value,
        load: Inst,
        offset: i32,
    },
    Fold(Lookup),
    Remove(Inst),
}

impl Edit {
    fn apply(self, func: &mut Function) {
        let defining = |func: &Function, value| func.dfg.value_def(value).unwrap_inst();
        match self {
            Self::Same { result, as_value } => {
                before(func, defining(func, result)).supersede(result, as_value)
            }
            Self::Extend { result, whole } => {
                let ty = func.dfg.value_type(result);
                let mut at = before(func, defining(func, result));
                let low = at.ins().ireduce(I16, whole);
                let extended = at.ins().uextend(ty, low);
                at.supersede(result, extended);
            }
            Self::Narrow {
                result,
                load,
                offset,
            } => {
                let flags = func.dfg.insts[load]
                    .memflags_data(&func.dfg)
                    .expect("a load has flags");
                let (ty, wide) = (func.dfg.value_type(result), func.dfg.first_result(load));
                let address = func.dfg.inst_args(load)[0];
                let mut at = before(func, load);
                let half = at.ins().uload16(ty, flags, address, offset);
                at.supersede(result, half);
                at.discard(wide);
            }
            // It has been narrowed.
            Self::Fold(lookup) if func.layout.inst_block(lookup.access.inst).is_none() => {}
            Self::Fold(lookup @ Lookup { access, .. }) => {
                let mut at = before(func, access.inst);
                let index = at.resize(lookup.half, I64, false);
                let index = at.multiply(index, 1 << lookup.shift);
                let address = at.ins().iadd(access.base, index);
                set_address(func, access.inst, address, lookup.table);
            }
            Self::Remove(inst) => func.layout.remove_inst(inst),
        }
    }
}

fn shorten(
    func: &Function,
    bounds: &mut Bounds<'_>,
    uses: &SecondaryMap<Value, u32>,
    inst: Inst,
) -> Option<Edit> {
    let result = func.dfg.first_result(inst);
    let mask = with_constant(func, result, Opcode::Band);
    if let Some((masked, mask)) = mask
        && mask & mask.wrapping_add(1) == 0
        && bounds.of(func, masked).max <= mask
    {
        return Some(Edit::Same {
            result,
            as_value: masked,
        });
    }
    if let Some((whole, 0xffff)) = mask {
        return Some(Edit::Extend { result, whole });
    }
    // Only the top field: a load of any other would trap less often than the wide one.
    let (wide, amount) = shifted(func, result, Opcode::Ushr)?;
    let (load, _) = definition(func, wide).filter(|(_, data)| data.opcode() == Opcode::Load)?;
    let bits = func.dfg.value_type(wide).bits();
    let offset = LoadOrStore::of(func, load)?
        .offset
        .checked_add((bits / 8) as i32 - 2)?;
    let is_top = bits > 16 && amount == bits - 16;
    (is_top && uses[wide] == 1).then_some(Edit::Narrow {
        result,
        load,
        offset,
    })
}

/// The check just before a load, if it compares an index with a reservation that it never reaches.
fn idle_check(env: &Env<'_>, func: &Function, bounds: &mut Bounds<'_>, load: Inst) -> Option<Inst> {
    let mut earlier = preceding(func, load).take(LONGEST_CHAIN);
    let check = earlier.find(|&inst| !is_pure(func, inst))?;
    let found =
        BoundsCheck::of(env, func, check).filter(|it| it.limit == Limit::Reservation(None))?;
    (bounds.of(func, found.wide_index).max < RESERVED_BYTES).then_some(check)
}

/// The bytes that an access may touch.
fn reach(access: &Access, index: Range) -> Option<Range> {
    Some(Range {
        min: index.min.checked_add_signed(access.offset)?,
        max: index.max.checked_add_signed(access.end() - 1)?,
    })
}

struct Reaches {
    /// Of the loads that cannot trap.
    loads: FxHashMap<Inst, Range>,
    stores: FxHashMap<Inst, Range>,
}

impl Reaches {
    fn may_pass(&self, func: &Function, load: Inst, other: Inst) -> bool {
        match func.dfg.insts[other] {
            InstructionData::Load { .. } => true,
            InstructionData::Store { .. } => self.loads.get(&load).is_some_and(|read| {
                Region::of(func, load) != Region::of(func, other)
                    || (self.stores.get(&other))
                        .is_some_and(|written| written.max < read.min || read.max < written.min)
            }),
            _ => is_pure(func, other) || is_bounds_trap(func, other),
        }
    }
}

/// Moves as much of a chain as can go there to just before its consumer.
fn gather(func: &mut Function, uses: &SecondaryMap<Value, u32>, reaches: &Reaches, consumer: Inst) {
    let chain = chain(func, consumer, |value, uses_inside| {
        let inst = func.dfg.value_def(value).unwrap_inst();
        let passed = following(func, inst).take_while(|&other| other != consumer);
        let may_pass = |other| reaches.may_pass(func, inst, other);
        uses[value] == uses_inside
            && (is_pure(func, inst) || few_and_all(passed, FARTHEST_MOVE, may_pass))
    });
    for inst in chain.into_iter().rev() {
        func.layout.remove_inst(inst);
        func.layout.insert_inst(inst, consumer);
    }
}
