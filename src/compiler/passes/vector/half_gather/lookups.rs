//! Recognises look-ups in a table of halves, and groups of four of them.

use cranelift_codegen::ir::types::{F32, F32X4, I16, I16X8, I32, I32X4, I64X2};
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Opcode, Type, Value};

use super::place::Place;
use crate::abi::context::GUARD_BYTES;
use crate::abi::half::TABLE_BYTES;
use crate::compiler::ir::analysis::only_reads;
use crate::compiler::ir::matching::{
    definition, extracted, opcode_of, operands, shifted, source, with_constant,
};
use crate::compiler::ir::{Env, HalfTable};

/// How many instructions a group may span, which keeps the search linear.
const WINDOW: usize = 1024;

#[derive(Clone, Copy)]
enum Half {
    Loaded(Place),
    /// A 16-bit lane of a scalar or a vector.
    Field(Value, u8),
}

#[derive(Clone, Copy)]
struct Lookup {
    entry: Place,
    table: HalfTable,
    half: Half,
}

/// Where a group's four halves are, and for each look-up the 16-bit lane that it takes.
pub enum Halves {
    /// In eight bytes from `lowest` on, which may be read at `last`.
    Consecutive {
        lowest: Place,
        last: Inst,
        lanes: [u8; 4],
    },
    Fields {
        whole: Value,
        lanes: [u8; 4],
    },
}

pub enum Destination {
    Vector(Value),
    /// Consecutive floats in memory, each stored before the next half is read.
    Row([Place; 4]),
}

pub struct Group {
    pub table: HalfTable,
    pub halves: Halves,
    pub destination: Destination,
    /// The loads from the table, and those of single halves.
    pub entries: [Place; 4],
    pub half_loads: Vec<Place>,
    /// All of it lies between these, in one block.
    pub span: [Inst; 2],
}

pub fn groups(env: &Env<'_>, func: &Function) -> Vec<Group> {
    let blocks = func.layout.blocks();
    blocks.flat_map(|it| groups_in(env, func, it)).collect()
}

fn groups_in(env: &Env<'_>, func: &Function, block: Block) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut stores: Vec<Inst> = Vec::new();
    for inst in func.layout.block_insts(block) {
        match func.dfg.insts[inst].opcode() {
            Opcode::Insertlane => groups.extend(gather(env, func, inst)),
            Opcode::Store => {
                stores.push(inst);
                let after_the_others = |row: &Group| {
                    groups
                        .last()
                        .is_none_or(|last| func.layout.pp_cmp(last.span[1], row.span[0]).is_lt())
                };
                let found = stores
                    .last_chunk()
                    .and_then(|&stores| row(env, func, stores));
                groups.extend(found.filter(after_the_others));
            }
            _ => {}
        }
    }
    groups
}

/// The vector that `last` completes, if each of its lanes is a look-up.
fn gather(env: &Env<'_>, func: &Function, last: Inst) -> Option<Group> {
    let result = func.dfg.first_result(last);
    let (mut scalars, mut vector) = ([None; 4], result);
    for _ in 0..4 {
        if ![I32X4, F32X4].contains(&func.dfg.value_type(vector)) {
            return None;
        }
        let (inst, data) = definition(func, vector)?;
        match (data, data.opcode(), func.dfg.inst_args(inst)) {
            (InstructionData::TernaryImm8 { imm, .. }, Opcode::Insertlane, &[rest, scalar]) => {
                scalars[usize::from(imm)].get_or_insert(scalar);
                vector = source(func, rest);
            }
            (_, Opcode::ScalarToVector, &[scalar]) => _ = scalars[0].get_or_insert(scalar),
            (_, Opcode::Splat, &[scalar]) => scalars = scalars.map(|it| it.or(Some(scalar))),
            _ => return None,
        }
    }
    let lookups = all(scalars.map(|scalar| lookup(env, func, scalar?)))?;
    let group = Group::new(func, lookups, Destination::Vector(result), last)?;
    let undisturbed = |span| {
        between(func, span).is_some_and(|mut insts| insts.all(|inst| only_reads(func, inst)))
    };
    let halves_stay = match group.halves {
        Halves::Consecutive { last, .. } => undisturbed([group.span[0], last]),
        Halves::Fields { .. } => true,
    };
    let flag_stays = between(func, group.span)?.all(|inst| !super::may_clear(func, inst));
    (halves_stay && flag_stays).then_some(group)
}

/// Four stores that convert four consecutive halves.
fn row(env: &Env<'_>, func: &Function, stores: [Inst; 4]) -> Option<Group> {
    let lookups = all(stores.map(|store| lookup(env, func, func.dfg.inst_args(store)[0])))?;
    let targets = all(stores.map(|store| Place::of(env, func, store)))?;
    let group = Group::new(func, lookups, Destination::Row(targets), stores[3])?;
    let Halves::Consecutive {
        lowest,
        lanes: [0, 1, 2, 3],
        ..
    } = group.halves
    else {
        return None;
    };
    let known_before = |access: &Place| {
        access
            .variable
            .and_then(|variable| definition(func, variable))
            .is_none_or(|(inst, _)| {
                func.layout.inst_block(inst) != func.layout.inst_block(stores[0])
                    || func.layout.pp_cmp(inst, group.span[0]).is_lt()
            })
    };
    let simple = |access: &Place| {
        access.memory == group.table.memory
            && (access.offset as u64) < TABLE_BYTES / 2
            && known_before(access)
    };
    let own = [&group.entries[..], &group.half_loads, &targets].concat();
    // Another load might read what one of the stores has written by then.
    let alone = between(func, group.span)?.all(|inst| {
        own.iter().any(|access| access.inst == inst)
            || only_reads(func, inst) && Place::of(env, func, inst).is_none()
    });
    let consecutive = (0..4).all(|lane| targets[lane].follows(&targets[0], 4 * lane as i64));
    (alone && consecutive && simple(&lowest) && simple(&targets[0])).then_some(group)
}

impl Group {
    fn new(
        func: &Function,
        lookups: [Lookup; 4],
        destination: Destination,
        end: Inst,
    ) -> Option<Self> {
        let table = lookups[0].table;
        let entries = lookups.map(|lookup| lookup.entry);
        let loaded = all(lookups.map(|lookup| match lookup.half {
            Half::Loaded(access) => Some(access),
            Half::Field(..) => None,
        }));
        let half_loads: Vec<Place> = loaded.into_iter().flatten().collect();
        let loads = || entries.iter().chain(&half_loads).map(|access| access.inst);
        let in_block = |inst| func.layout.inst_block(inst) == func.layout.inst_block(end);
        if lookups.iter().any(|lookup| lookup.table != table) || !loads().all(in_block) {
            return None;
        }
        let order = |a: &Inst, b: &Inst| func.layout.pp_cmp(*a, *b);
        let halves = match loaded {
            Some(loaded) => {
                let lowest = loaded.into_iter().min_by_key(Place::constant)?;
                let lane = |access: Place| {
                    (0..4).find(|lane| access.follows(&lowest, 2 * i64::from(*lane)))
                };
                let lanes = all(loaded.map(lane))?;
                let last = loaded.iter().map(|access| access.inst).max_by(order)?;
                let fits_guard = lowest.offset as u64 + 8 <= GUARD_BYTES;
                (fits_guard && (0..4).all(|lane| lanes.contains(&lane))).then_some(
                    Halves::Consecutive {
                        lowest,
                        last,
                        lanes,
                    },
                )?
            }
            None => {
                let fields = all(lookups.map(|lookup| match lookup.half {
                    Half::Field(whole, lane) => Some((whole, lane)),
                    Half::Loaded(_) => None,
                }))?;
                let (whole, lanes) = (fields[0].0, fields.map(|field| field.1));
                fields
                    .iter()
                    .all(|field| field.0 == whole)
                    .then_some(Halves::Fields { whole, lanes })?
            }
        };
        // A load's check comes with it.
        let checks = entries
            .iter()
            .chain(&half_loads)
            .flat_map(|access| access.checks(func));
        let span = [loads().chain(checks).min_by(order)?, end];
        Some(Self {
            table,
            halves,
            destination,
            entries,
            half_loads,
            span,
        })
    }
}

fn all<T: Copy>(options: [Option<T>; 4]) -> Option<[T; 4]> {
    let [a, b, c, d] = options;
    Some([a?, b?, c?, d?])
}

/// The instructions from one to a later one in its block, unless they are too many.
fn between(func: &Function, [first, last]: [Inst; 2]) -> Option<impl Iterator<Item = Inst>> {
    let insts = std::iter::successors(Some(first), move |&inst| {
        func.layout.next_inst(inst).filter(|_| inst != last)
    });
    insts.clone().nth(WINDOW).is_none().then_some(insts)
}

/// `value` as a load from `table + 4 * half`.
fn lookup(env: &Env<'_>, func: &Function, value: Value) -> Option<Lookup> {
    let (ty, (load, data)) = (func.dfg.value_type(value), definition(func, value)?);
    if ![I32, F32].contains(&ty) || data.opcode() != Opcode::Load {
        return None;
    }
    let entry = Place::of(env, func, load)?;
    // With a negative constant the sum would wrap for small halves.
    let address = u32::try_from(entry.constant())
        .ok()
        .filter(|_| entry.added >= 0)?;
    let fits = address % 4 == 0 && u64::from(address) + TABLE_BYTES <= 1 << 32;
    let half = times_four(env, func, entry.variable.filter(|_| fits)?)?;
    Some(Lookup {
        entry,
        table: HalfTable {
            memory: entry.memory,
            address,
        },
        half,
    })
}

/// Whether `value` is four times a half, as the offset of an entry is.
pub fn is_entry_offset(env: &Env<'_>, func: &Function, value: Value) -> bool {
    times_four(env, func, value).is_some()
}

fn times_four(env: &Env<'_>, func: &Function, value: Value) -> Option<Half> {
    if let Some([narrow]) = operands(func, value, Opcode::Uextend) {
        return times_four(env, func, narrow);
    }
    if let Some((masked, 0x3fffc)) = with_constant(func, value, Opcode::Band) {
        return match shifted(func, masked, Opcode::Ishl) {
            Some((unshifted, 2)) => field(func, unshifted, 0),
            _ => field(func, masked, 2),
        };
    }
    if let Some((scaled, lane)) = extracted(func, value, I32X4)
        && let Some((widened, 2)) = shifted(func, scaled, (Opcode::Ishl, I32X4))
    {
        return widened_lane(func, widened, lane);
    }
    match (
        shifted(func, value, Opcode::Ishl),
        with_constant(func, value, Opcode::Imul),
    ) {
        (Some((index, 2)), _) | (_, Some((index, 4))) => half(env, func, index),
        _ => None,
    }
}

/// `value` as a zero-extended 16-bit number.
fn half(env: &Env<'_>, func: &Function, mut value: Value) -> Option<Half> {
    for _ in 0..4 {
        let (ty, (inst, data)) = (func.dfg.value_type(value), definition(func, value)?);
        match (data.opcode(), func.dfg.inst_args(inst)) {
            (Opcode::Uload16, _) => return Place::of(env, func, inst).map(Half::Loaded),
            (Opcode::Uextend, &[arg]) if func.dfg.value_type(arg) == I16 => {
                return field(func, arg, 0);
            }
            (Opcode::Uextend | Opcode::Ireduce, &[arg]) if ty.bits() > 16 => value = arg,
            _ => {
                if let Some((masked, 0xffff)) = with_constant(func, value, Opcode::Band) {
                    if opcode_of(func, masked) != Some(Opcode::Uload16) {
                        return field(func, masked, 0);
                    }
                    value = masked;
                } else if let Some((whole, amount)) = shifted(func, value, Opcode::Ushr) {
                    return field(func, whole, amount).filter(|_| amount + 16 == ty.bits());
                } else {
                    let (vector, lane) = extracted(func, value, I32X4)?;
                    return widened_lane(func, vector, lane);
                }
            }
        }
    }
    None
}

fn widened_lane(func: &Function, vector: Value, lane: u8) -> Option<Half> {
    let narrow = |opcode| operands(func, vector, (opcode, I32X4)).map(|[narrow]| narrow);
    match opcode_of(func, vector)? {
        Opcode::Uload16x4 => Some(Half::Field(vector, 2 * lane)),
        Opcode::UwidenLow => Some(Half::Field(narrow(Opcode::UwidenLow)?, lane)),
        Opcode::UwidenHigh => Some(Half::Field(narrow(Opcode::UwidenHigh)?, 4 + lane)),
        _ => None,
    }
}

/// The 16 bits of `value` from `bit` up.
fn field(func: &Function, mut value: Value, mut bit: u32) -> Option<Half> {
    for _ in 0..4 {
        let ty = func.dfg.value_type(value);
        let shifts = [Opcode::Ushr, Opcode::Sshr].map(|opcode| shifted(func, value, opcode));
        if bit + 16 > ty.bits() {
            return None;
        } else if let [Some((whole, amount)), _] | [_, Some((whole, amount))] = shifts {
            (value, bit) = (whole, bit + amount);
        } else if let Some([whole]) = operands(func, value, Opcode::Ireduce) {
            value = whole;
        } else if !bit.is_multiple_of(16) {
            return None;
        } else {
            let lane_of = |ty: Type| {
                let (vector, lane) = extracted(func, value, ty)?;
                Some((vector, bit + u32::from(lane) * ty.lane_bits()))
            };
            let (whole, bit) = [I16X8, I32X4, I64X2]
                .into_iter()
                .find_map(lane_of)
                .unwrap_or((value, bit));
            return Some(Half::Field(whole, (bit / 16) as u8));
        }
    }
    None
}
